#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

// Marks a hot loop, which is then also compiled for processors with wider vectors. clang 19
// leaves out the templates that such a function uses.
#if defined(__x86_64__) && !defined(__clang__)
#define ISOBAR_VECTOR_LOOP [[gnu::target_clones("avx2", "default")]]
#else
#define ISOBAR_VECTOR_LOOP
#endif

namespace isobar::forecast {

/// The latest values, newest first. The first value stands in for those before it.
class Window {
 public:
  explicit Window(std::size_t length) : length_{length} {}

  void push(double value) {
    if (doubled_.empty()) doubled_.assign(2 * length_, value);
    newest_ = (newest_ == 0 ? length_ : newest_) - 1;
    doubled_[newest_] = doubled_[newest_ + length_] = value;
  }
  /// Only after the first push.
  std::span<const double> values() const { return {&doubled_[newest_], length_}; }

 private:
  std::size_t length_;
  std::vector<double> doubled_;  // Written twice, so that the values are always in one piece.
  std::size_t newest_ = 0;
};

/// The latest values, at most 255, in order of size.
class SortedWindow {
 public:
  explicit SortedWindow(std::size_t length) : length_{length} {}

  void push(double value);
  double median() const {
    return (values_[values_.size() / 2] + values_[(values_.size() - 1) / 2]) / 2;
  }
  /// `weights` has one for each value, newest first.
  double median(std::span<const float> weights) const;

 private:
  std::size_t length_;
  std::vector<double> values_;
  std::vector<std::uint8_t> stamps_;  // When each value came, counted round and round.
  std::uint8_t now_ = 0;
};

/// Adds in eight lanes, which a compiler can turn into one vector.
inline float total(std::span<const float> values) {
  std::array<float, 8> sums{};
  const float* value = values.data();
  const float* const end = value + values.size();
  for (; end - value >= std::ssize(sums); value += sums.size()) {
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += value[i];
  }
  return std::accumulate(value, end, std::reduce(sums.begin(), sums.end()));
}

/// The gain of an average that starts as a plain mean and goes on as a discounted one.
inline double warming(double gain, std::size_t count) {
  return std::max(gain, 1.0 / static_cast<double>(count));
}

inline double clipped(double value, double limit) {
  return std::min(std::max(value, -limit), limit);
}

}  // namespace isobar::forecast
