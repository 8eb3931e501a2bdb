#include "base/units.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace isobar {
namespace {

struct Unit {
  std::string_view name;
  double scale;
};

constexpr auto decimal_sizes = std::to_array<Unit>(
    {{"B", 1}, {"kB", 1e3}, {"MB", 1e6}, {"GB", 1e9}, {"TB", 1e12}, {"PB", 1e15}});
constexpr auto other_sizes = std::to_array<Unit>({{"", 1},
                                                  {"KB", 1e3},
                                                  {"KiB", 0x1p10},
                                                  {"MiB", 0x1p20},
                                                  {"GiB", 0x1p30},
                                                  {"TiB", 0x1p40},
                                                  {"PiB", 0x1p50}});
constexpr auto rates =
    std::to_array<Unit>({{"bit", 1}, {"kbit", 1e3}, {"Mbit", 1e6}, {"Gbit", 1e9}, {"Tbit", 1e12}});
constexpr auto other_rates = std::to_array<Unit>({{"Kbit", 1e3},
                                                  {"mbit", 1e6},
                                                  {"gbit", 1e9},
                                                  {"bps", 1},
                                                  {"kbps", 1e3},
                                                  {"Mbps", 1e6},
                                                  {"Gbps", 1e9}});
constexpr auto times = std::to_array<Unit>(
    {{"us", 1e-6}, {"ms", 1e-3}, {"s", 1}, {"min", 60}, {"h", 3600}, {"d", 86400}});
constexpr auto other_times = std::to_array<Unit>({{"m", 60}});

constexpr double largest_quantity = 1e18;

std::optional<double> parse_quantity(std::string_view text, std::span<const Unit> units,
                                     std::span<const Unit> other_spellings) {
  double number = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || std::signbit(number)) return std::nullopt;
  const std::string_view name = trim({rest, text.end()});
  for (const auto table : {units, other_spellings}) {
    const auto unit = std::ranges::find(table, name, &Unit::name);
    if (unit != table.end() && number * unit->scale <= largest_quantity)
      return number * unit->scale;
  }
  return std::nullopt;
}

std::string format_quantity(double value, std::span<const Unit> units) {
  Unit chosen = units.front();
  for (const Unit& unit : units) {
    if (value >= 0.9995 * unit.scale) chosen = unit;
  }
  const double scaled = value / chosen.scale;
  return scaled < 999.5 ? fmt::format("{:.3g} {}", scaled, chosen.name)
                        : fmt::format("{:.0f} {}", scaled, chosen.name);
}

[[noreturn]] void reject(std::string_view text, std::string_view kind, std::string_view examples) {
  throw Error{ErrorCode::bad_input, fmt::format("{} is not a {}", quoted(text), kind),
              fmt::format("write a number and a unit, such as {}", examples)};
}

}  // namespace

Bytes parse_size(std::string_view text) {
  const auto count = parse_quantity(text, decimal_sizes, other_sizes);
  if (!count) reject(text, "size", "40MB or 4GiB (at most 1000PB)");
  return {static_cast<std::uint64_t>(std::llround(*count))};
}

Bandwidth parse_rate(std::string_view text) {
  const auto rate = parse_quantity(text.ends_with("/s") ? text.substr(0, text.size() - 2) : text,
                                   rates, other_rates);
  if (!rate || *rate <= 0) reject(text, "rate", "20Mbit or 1Gbit");
  return {*rate};
}

Seconds parse_time(std::string_view text) {
  const auto seconds = parse_quantity(text, times, other_times);
  if (!seconds) reject(text, "time", "90s, 20ms or 2h");
  return Seconds{*seconds};
}

std::optional<double> parse_amount(std::string_view text) {
  if (const auto number = parse_number<double>(text))
    return std::isfinite(*number) ? number : std::nullopt;
  if (const auto size = parse_quantity(text, decimal_sizes, other_sizes)) return size;
  if (const auto rate = parse_quantity(text, rates, other_rates)) return rate;
  return parse_quantity(text, times, other_times);
}

std::string to_string(Bytes size) { return format_quantity(size.bits() / 8, decimal_sizes); }
std::string to_string(Bandwidth rate) {
  return format_quantity(rate.bits_per_second, rates) + "/s";
}
std::string to_string(Seconds time) {
  return time < 1us ? "0 s" : format_quantity(time.count(), times);
}

}  // namespace isobar
