#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

namespace isobar {

using namespace std::chrono_literals;

using Seconds = std::chrono::duration<double>;
using Instant = std::chrono::time_point<std::chrono::steady_clock, Seconds>;
using WallTime = std::chrono::time_point<std::chrono::system_clock, Seconds>;

struct Bytes {
  std::uint64_t count = 0;

  double bits() const { return 8.0 * static_cast<double>(count); }
  auto operator<=>(const Bytes&) const = default;
  Bytes& operator+=(Bytes other) { return *this = {count + other.count}; }
};

struct Bandwidth {
  double bits_per_second = 0;

  static constexpr Bandwidth unlimited() { return {std::numeric_limits<double>::infinity()}; }
  bool is_limited() const { return *this < unlimited(); }
  std::partial_ordering operator<=>(const Bandwidth&) const = default;
  Bandwidth& operator+=(Bandwidth other) {
    return *this = {bits_per_second + other.bits_per_second};
  }
  Bandwidth& operator-=(Bandwidth other) {
    return *this = {bits_per_second - other.bits_per_second};
  }
};

constexpr Bandwidth megabits(double count) { return {count * 1e6}; }

inline Bandwidth operator+(Bandwidth a, Bandwidth b) { return a += b; }
inline Bandwidth operator-(Bandwidth a, Bandwidth b) { return a -= b; }
inline Bandwidth operator*(Bandwidth rate, double factor) {
  return {rate.bits_per_second * factor};
}
inline double operator/(Bandwidth a, Bandwidth b) { return a.bits_per_second / b.bits_per_second; }
inline Seconds operator/(Bytes size, Bandwidth rate) {
  return Seconds{size.bits() / rate.bits_per_second};
}
inline Bandwidth operator/(Bytes size, Seconds time) { return {size.bits() / time.count()}; }
inline Bytes operator*(Bandwidth rate, Seconds time) {
  return {static_cast<std::uint64_t>(rate.bits_per_second * time.count() / 8)};
}

/// These read what users type (`40MB`, `4GiB`, `20Mbit`, `90s`) and throw Error on anything else.
Bytes parse_size(std::string_view text);
Bandwidth parse_rate(std::string_view text);
Seconds parse_time(std::string_view text);

/// A plain number, or a size, rate or time in bytes, bits per second or seconds.
std::optional<double> parse_amount(std::string_view text);

/// Three significant digits and a unit, for people.
std::string to_string(Bytes size);
std::string to_string(Bandwidth rate);
std::string to_string(Seconds time);

}  // namespace isobar
