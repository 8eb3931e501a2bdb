#pragma once

#include "agent/map_keeper.h"

namespace isobar::agent {

/// Keeps the calendars of the links that this host is the arbiter of, and publishes them.
class Arbiter {
 public:
  Arbiter(Core& core, MapKeeper& maps);

  Task<> serve(Stream& stream, const wire::Warrant& warrant);

 private:
  using Pieces = std::vector<directory::Reservation>;
  enum class Standing : std::uint8_t { held, tied, lasting };
  struct Entry {
    directory::Reservation piece;
    Standing standing = Standing::held;
  };

  Pieces known() const;
  bool fits(const Pieces& wanted) const;
  Task<> hold(Stream& stream, Pieces pieces, bool is_tied);
  Task<> cancel(std::string id, access::Identity user);
  void publish();
  Task<> save();

  Core& core_;
  MapKeeper& maps_;
  std::vector<Entry> entries_;
  /// Ids on which this host's word counts, whatever others still publish, and when they end.
  std::map<std::string, WallTime> seen_;
};

}  // namespace isobar::agent
