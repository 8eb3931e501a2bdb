#pragma once

#include <map>
#include <set>

#include "network/router.h"

namespace isobar::network {

/// So that unreserved copies and control traffic always get through.
inline constexpr double reservable_share = 0.9;

/// A rate from `start` up to `end`.
struct Slot {
  WallTime start;
  WallTime end;
  Bandwidth rate;
};

/// What has been set aside on the links of a map. Valid while the map is. Paths that are asked
/// about together all go at one rate, as the hops of a broadcast do.
class Calendar {
 public:
  explicit Calendar(const Map& map) : map_{map}, router_{map} {}

  void add(Path path, const Slot& slot);
  bool is_empty() const { return slots_.empty(); }
  Bandwidth reserved(LinkIndex link, WallTime time) const;
  /// What transfers with no reservation may have of the link together.
  Bandwidth unreserved(LinkIndex link, WallTime time) const;
  /// The first time after that at which anything starts or ends, or WallTime::max().
  WallTime next_change(WallTime time) const;
  /// Whether more is reserved on the link than may be, at some time of the slot.
  bool is_overbooked(LinkIndex link, const Slot& during) const;

  /// The most that could ever be reserved. Throws Error if a path is not mapped.
  Bandwidth most(std::span<const Path> paths) const;
  /// The earliest slot from `from` on that has this rate, which must not be above most().
  Slot earliest(std::span<const Path> paths, WallTime from, Bandwidth rate, Seconds duration) const;
  /// The slots that move `volume` soonest, never faster than `ceiling`.
  std::vector<Slot> soonest(std::span<const Path> paths, WallTime from, Bytes volume,
                            Bandwidth ceiling) const;

 private:
  using Crossings = std::map<LinkIndex, int>;

  Crossings crossings_of(std::span<const Path> paths) const;
  Bandwidth free(const Crossings& crossings, WallTime time) const;

  const Map& map_;
  Router router_;
  std::multimap<LinkIndex, Slot> slots_;
  std::set<WallTime> changes_;
};

}  // namespace isobar::network
