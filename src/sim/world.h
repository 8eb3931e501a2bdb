#pragma once

#include <functional>
#include <memory>

#include "sim/platform.h"

// All that touches SimGrid. It is driven from outside, with no actors and so no stacks to switch.
namespace isobar::sim {

/// Throws Error, or ends the process, if SimGrid does not like the file.
Platform load_into_simgrid(const std::string& file, const PlatformChoice& choice, Random& random);

/// Flows and computations on a platform, in SimGrid's time. A process can have only one.
class World {
 public:
  using Activity = std::uint64_t;
  /// Told whether the activity got to its end. It may start others.
  using Ended = std::function<void(bool is_done)>;

  World(const Platform& platform, const std::vector<std::string>& simgrid_settings);
  ~World();

  const Platform& platform() const;
  Instant now() const;
  bool is_on(HostIndex host) const;
  /// The part of a core that a task gets there now.
  double availability(HostIndex host) const;

  /// One TCP stream.
  Activity send(network::Path path, Bytes size, Ended ended = {});
  Activity compute(HostIndex host, double flops, Ended ended);
  /// Does nothing if it has ended.
  void cancel(Activity activity);

  struct Stream {
    Bytes sent;
    bool is_held_by_window = false;
  };
  /// None once it has ended.
  std::optional<Stream> inspect(Activity stream) const;
  void pace(Activity stream, Bandwidth rate);

  /// Others' traffic takes this part of the wire.
  void burden_wire(Wire wire, double taken);
  /// Others' work takes this part of each core.
  void burden_host(HostIndex host, double taken);
  /// Calls `tick` now, and then once a period.
  void every(Seconds period, std::function<void()> tick);

  void run_for(Seconds time);
  /// Returns soon after no activity is left.
  void run_to_end();

 private:
  struct Innards;
  std::unique_ptr<Innards> state_;
};

}  // namespace isobar::sim
