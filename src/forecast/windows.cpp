#include "forecast/windows.h"

#include <cstring>
#include <limits>

namespace isobar::forecast {
namespace {

/// A binary search with no branch to mispredict.
std::size_t count_below(std::span<const double> sorted, double value) {
  const double* first = sorted.data();
  for (std::size_t length = sorted.size(); length > 1; length -= length / 2)
    first += first[length / 2] < value ? length / 2 : 0;
  return first - sorted.data() + (*first < value ? 1 : 0);
}

template <class T>
void replace(T* items, std::size_t leaving, std::size_t place, T item) {
  const std::size_t first = std::min(leaving, place);
  const std::size_t up = leaving > place ? 1 : 0;
  std::memmove(items + first + up, items + first + 1 - up,
               (std::max(leaving, place) - first) * sizeof(T));
  items[place] = item;
}

}  // namespace

void SortedWindow::push(double value) {
  const auto oldest = static_cast<std::uint8_t>(++now_ - length_);
  if (values_.size() < length_) {
    values_.push_back(std::numeric_limits<double>::infinity());
    stamps_.push_back(oldest);
  }
  const std::size_t leaving =
      static_cast<std::uint8_t*>(std::memchr(stamps_.data(), oldest, stamps_.size())) -
      stamps_.data();
  const std::size_t below = count_below(values_, value);
  const std::size_t place = below - (leaving < below ? 1 : 0);
  replace(values_.data(), leaving, place, value);
  replace(stamps_.data(), leaving, place, now_);
}

double SortedWindow::median(std::span<const float> weights) const {
  const auto weight = [by_age = weights.data(), stamps = stamps_.data(),
                       now = now_](std::size_t i) {
    return by_age[static_cast<std::uint8_t>(now - stamps[i])];
  };
  float left = total(weights.first(values_.size())) / 2;
  std::size_t rank = 0;
  for (; rank + 4 < values_.size(); rank += 4) {  // Four at a time, as this is the hottest loop.
    const float four = (weight(rank) + weight(rank + 1)) + (weight(rank + 2) + weight(rank + 3));
    if (four >= left) break;
    left -= four;
  }
  for (; rank + 1 < values_.size() && weight(rank) < left; ++rank) left -= weight(rank);
  return values_[rank];
}

}  // namespace isobar::forecast
