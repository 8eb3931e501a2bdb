#include "network/calendar.h"

namespace isobar::network {
namespace {

// A link that is quite full builds a queue, and then the reserved copy loses packets too.
constexpr double paced_share = 0.96;
// For when a link has turned out narrower than it was when it was reserved.
constexpr double least_unreserved_share = 0.03;
constexpr double rounding = 1 + 1e-9;
// A trickle is not worth a slot.
constexpr double least_slot_share = 0.01;
constexpr Seconds shortest_slot = 1ms;

}  // namespace

void Calendar::add(Path path, const Slot& slot) {
  for (const LinkIndex link : router_.route(path)) slots_.emplace(link, slot);
  changes_.insert({slot.start, slot.end});
}

Bandwidth Calendar::reserved(LinkIndex link, WallTime time) const {
  Bandwidth sum;
  for (auto [entry, end] = slots_.equal_range(link); entry != end; ++entry) {
    const Slot& slot = entry->second;
    if (slot.start <= time && time < slot.end) sum += slot.rate;
  }
  return sum;
}

Bandwidth Calendar::unreserved(LinkIndex link, WallTime time) const {
  const Bandwidth capacity = map_.links[link].capacity;
  const Bandwidth taken = reserved(link, time);
  if (taken == Bandwidth{}) return capacity;
  return std::max(capacity * paced_share - taken, capacity * least_unreserved_share);
}

WallTime Calendar::next_change(WallTime time) const {
  const auto next = changes_.upper_bound(time);
  return next != changes_.end() ? *next : WallTime::max();
}

bool Calendar::is_overbooked(LinkIndex link, const Slot& during) const {
  for (WallTime time = during.start; time < during.end; time = next_change(time)) {
    if (reserved(link, time) > map_.links[link].capacity * reservable_share * rounding) return true;
  }
  return false;
}

Calendar::Crossings Calendar::crossings_of(std::span<const Path> paths) const {
  Crossings crossings;
  for (const Path path : paths) {
    const Route route = router_.route(path);
    if (route.empty()) throw unmapped_path(map_, path);
    for (const LinkIndex link : route) ++crossings[link];
  }
  return crossings;
}

Bandwidth Calendar::free(const Crossings& crossings, WallTime time) const {
  Bandwidth least = Bandwidth::unlimited();
  for (const auto& [link, count] : crossings) {
    const Bandwidth left = map_.links[link].capacity * reservable_share - reserved(link, time);
    least = std::min(least, left * (1.0 / count));
  }
  return least;
}

Bandwidth Calendar::most(std::span<const Path> paths) const {
  return free(crossings_of(paths), WallTime::max());
}

Slot Calendar::earliest(std::span<const Path> paths, WallTime from, Bandwidth rate,
                        Seconds duration) const {
  const Crossings crossings = crossings_of(paths);
  for (WallTime time = from; time < from + duration;) {
    const bool fits = rate <= free(crossings, time);
    time = next_change(time);
    if (!fits) from = time;
  }
  return {from, from + duration, rate};
}

std::vector<Slot> Calendar::soonest(std::span<const Path> paths, WallTime from, Bytes volume,
                                    Bandwidth ceiling) const {
  const Crossings crossings = crossings_of(paths);
  const Bandwidth least = std::min(ceiling, most(paths) * least_slot_share);
  std::vector<Slot> slots;
  for (double bits = volume.bits(); bits > 0; from = next_change(from)) {
    const Bandwidth rate = std::min(ceiling, free(crossings, from));
    if (rate < least) continue;
    const WallTime done = from + std::max(Seconds{bits / rate.bits_per_second}, shortest_slot);
    const WallTime end = std::min(done, next_change(from));
    bits = end == done ? 0 : bits - rate.bits_per_second * (end - from).count();
    if (slots.empty() || slots.back().end != from || slots.back().rate != rate)
      slots.push_back({from, end, rate});
    slots.back().end = end;
  }
  return slots;
}

}  // namespace isobar::network
