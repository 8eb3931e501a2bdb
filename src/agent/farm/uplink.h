#pragma once

#include "agent/farm/context.h"

namespace isobar::agent {

/// Gathers what a host or a site has to tell the one that hands it tasks, and sends it in batches.
class Uplink {
 public:
  explicit Uplink(Stream& stream) : stream_{stream} {}

  /// What is added to it goes out soon.
  wire::FarmReport& report();
  void add(wire::TaskOutcome outcome);
  void give_back(std::uint64_t task, bool was_running_on_lost_host = false);
  /// Does not wait for more to tell.
  void hurry();
  /// Waits while the receiver is behind.
  Task<> drain();
  /// Sends until it is stopped and has nothing left.
  Task<> run();
  void stop();

 private:
  Stream& stream_;
  wire::FarmReport report_;
  std::size_t bytes_ = 0;
  Instant due_ = transport::never;
  bool is_stopped_ = false;
  transport::Event changed_;
  transport::Event sent_;
};

}  // namespace isobar::agent
