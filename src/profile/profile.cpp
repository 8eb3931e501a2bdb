#include "profile/profile.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/error.h"
#include "base/host_list.h"
#include "base/statistics.h"
#include "base/text.h"

namespace isobar::profile {
namespace {

constexpr std::uint32_t longest_memory_in_runs = 4;
constexpr double largest_surprise = 2;
constexpr double largest_amount = 1e18;
constexpr Seconds shortest_time = 10us;
constexpr double same_sizes = 1e-5;  // They are kept to six digits.

double moved_towards(double known, double seen, std::uint32_t runs) {
  return known * std::pow(std::clamp(seen / known, 1 / largest_surprise, largest_surprise),
                          1.0 / std::min(runs, longest_memory_in_runs));
}

/// The one that says least: it is near another, and rests on few runs.
auto most_redundant(std::vector<Observation>& observations) {
  return std::ranges::min_element(observations, {}, [&](const Observation& one) {
    double nearest = HUGE_VAL;
    for (const Observation& other : observations) {
      if (&other != &one) nearest = std::min(nearest, distance(one.sizes, other.sizes));
    }
    return nearest * std::min(one.runs, longest_memory_in_runs);
  });
}

std::optional<Observation> read_observation(std::string_view text, std::size_t parameters) {
  std::vector<double> numbers;
  for (const std::string_view field : split(text, ',')) {
    numbers.push_back(parse_number<double>(field).value_or(0));
    const bool is_in_range =
        numbers.back() >= 1 / largest_amount && numbers.back() <= largest_amount;
    if (!is_in_range) return std::nullopt;
  }
  if (numbers.size() != parameters + 4) return std::nullopt;
  const std::span rest = std::span{numbers}.last(4);
  return Observation{{numbers.begin(), numbers.end() - 4},
                     {Seconds{rest[0]}, {static_cast<std::uint64_t>(std::ceil(rest[1]))}, rest[2]},
                     static_cast<std::uint32_t>(std::clamp(rest[3], 1.0, 1e9))};
}

template <class Quantity>
Curve curve_of(const Profile& profile, Quantity quantity) {
  std::vector<Curve::Point> points;
  points.reserve(profile.observations.size());
  for (const Observation& seen : profile.observations)
    points.push_back({seen.sizes, quantity(seen.usage)});
  return Curve{std::move(points)};
}

}  // namespace

Usage Usage::of_run(Seconds cpu_time, Bytes memory, Seconds elapsed) {
  const auto sound = [](Seconds time) {
    return std::isfinite(time.count()) ? std::max(time, shortest_time) : shortest_time;
  };
  return {sound(cpu_time), std::max(memory, Bytes{1}),
          std::max(1.0, sound(cpu_time) / sound(elapsed))};
}

Seconds Usage::duration(double cores) const {
  return cpu_time / std::max(1.0, std::min(threads, cores));
}

Observation typical_of(Sizes sizes, std::span<const Usage> runs) {
  const auto middle = [&](auto field) {
    std::vector<std::remove_cvref_t<decltype(runs.front().*field)>> values;
    for (const Usage& run : runs) values.push_back(run.*field);
    return median(std::move(values));
  };
  return {std::move(sizes),
          {middle(&Usage::cpu_time), middle(&Usage::memory), middle(&Usage::threads)},
          static_cast<std::uint32_t>(runs.size())};
}

void Profile::refine(const Sizes& sizes, const Usage& usage) {
  const auto known = std::ranges::find_if(observations, [&](const Observation& seen) {
    return distance(seen.sizes, sizes) < same_sizes;
  });
  if (known == observations.end()) {
    observations.push_back({sizes, usage});
    if (observations.size() > most_observations) observations.erase(most_redundant(observations));
    return;
  }
  const std::uint32_t runs = ++known->runs;
  Usage& kept = known->usage;
  kept.cpu_time = Seconds{moved_towards(kept.cpu_time.count(), usage.cpu_time.count(), runs)};
  kept.memory.count =
      std::llround(moved_towards(kept.memory.bits(), usage.memory.bits(), runs) / 8);
  kept.threads = moved_towards(kept.threads, usage.threads, runs);
}

std::map<std::string, std::string> to_properties(const Profile& profile) {
  std::vector<std::string> observations;
  observations.reserve(profile.observations.size());
  for (const auto& [sizes, usage, runs] : profile.observations) {
    observations.push_back(fmt::format("{:.6g},{:.4g},{:.5g},{:.3g},{}", fmt::join(sizes, ","),
                                       usage.cpu_time.count(), usage.memory.bits() / 8,
                                       usage.threads, runs));
  }
  // No word of a command can hold a NUL.
  return {{"profile", profile.name},
          {"host_kind", profile.kind},
          {"command", fmt::format("{}", fmt::join(profile.pattern.words, std::string(1, '\0')))},
          {"sizes", fmt::format("{}", fmt::join(profile.pattern.names, ","))},
          {"observations", fmt::format("{}", fmt::join(observations, " "))}};
}

std::optional<Profile> from_properties(std::map<std::string, std::string> properties) try {
  const auto list = [&](const char* key, char separator) {
    const std::vector<std::string_view> parts = split(properties[key], separator);
    return std::vector<std::string>{parts.begin(), parts.end()};
  };
  Profile profile{properties["profile"],
                  printable(properties["host_kind"]),
                  {list("command", '\0'), list("sizes", ',')}};
  check_name(profile.name, "profile");
  profile.pattern.check();
  for (const std::string& text : list("observations", ' ')) {
    const std::optional<Observation> seen = read_observation(text, profile.pattern.names.size());
    if (!seen || profile.observations.size() == Profile::most_observations) return std::nullopt;
    profile.observations.push_back(*seen);
  }
  if (profile.observations.empty()) return std::nullopt;
  return profile;
} catch (const Error&) {
  return std::nullopt;
}

Model::Model(const Profile& profile)
    : cpu_seconds{curve_of(profile, [](const Usage& usage) { return usage.cpu_time.count(); })},
      memory_bytes{curve_of(profile, [](const Usage& usage) { return usage.memory.bits() / 8; })},
      threads{std::ranges::max(profile.observations, {}, [](const Observation& seen) {
                return seen.usage.cpu_time;
              }).usage.threads} {}

Usage Model::at(const Sizes& sizes) const {
  return {Seconds{std::fmin(cpu_seconds.at(sizes), largest_amount)},
          {static_cast<std::uint64_t>(std::fmin(memory_bytes.at(sizes), largest_amount))},
          threads};
}

}  // namespace isobar::profile
