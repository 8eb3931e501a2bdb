#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "gossip/membership.h"

namespace isobar::test {

/// A grid in memory: the agents' own state machines, in virtual time, over links that delay and
/// break as the seed decides.
class MemoryGrid {
 public:
  /// The first host founds the grid, and the others join through it.
  MemoryGrid(Seed seed, const std::vector<std::string>& names);

  void run_for(Seconds time);
  /// Cuts these hosts off from the others, until heal().
  void partition(std::set<std::string> side) { cut_off_ = std::move(side); }
  void heal() { cut_off_.clear(); }
  void crash(const std::string& name);
  void leave(const std::string& name);
  /// From what it had stored.
  void restart(const std::string& name);
  /// It handles nothing for that long, as under heavy swapping.
  void stall(const std::string& name, Seconds time) { nodes_.at(name).wakes_at = now_ + time; }
  void set_status(const std::string& name, const directory::Status& status);

  std::optional<directory::Host> view(const std::string& observer,
                                      const std::string& subject) const;
  /// Whether every running host other than `subject` lists it in that state.
  bool all_see(const std::string& subject, directory::State state) const;
  bool is_whole() const;
  std::size_t deaths_declared() const { return deaths_declared_; }
  /// The most hosts that any one has sent to since the last call.
  std::size_t take_widest_fan_out();

  double break_chance = 0;  ///< That a message is lost along with its connection.

 private:
  struct Node {
    directory::HostRecord record;
    std::optional<gossip::Membership> membership;
    std::map<HostId, directory::Host> stored;
    std::set<HostId> contacted;
    Instant wakes_at;
  };
  void start(Node& node);
  void settle(Node& node);
  void at(Instant time, const std::string& name, std::function<void(gossip::Membership&)> event);

  Random random_;
  Instant now_{1000s};
  std::map<std::string, Node> nodes_;
  std::map<HostId, std::string> names_;
  std::multimap<Instant, std::pair<std::string, std::function<void(gossip::Membership&)>>> events_;
  std::map<std::pair<std::string, std::string>, Instant> last_arrival_;
  std::set<std::string> cut_off_;
  std::size_t deaths_declared_ = 0;
};

}  // namespace isobar::test
