#pragma once

#include "agent/farm/dispatcher.h"
#include "agent/farm/uplink.h"

namespace isobar::agent {

/// The head of a site for one job. To the holder it is one large host. It places the tasks that it
/// gets among its site's hosts, and reduces their output on the way back.
class Foreman : Dispatcher::Owner {
 public:
  Foreman(FarmContext& context, Stream& stream, const SignedJob& job, std::vector<HostId> members);

  Task<> serve();

 private:
  struct Batch {
    std::vector<wire::TaskOutcome> outcomes;
    std::size_t bytes = 0;
    Instant since;
  };

  Task<> take_orders();
  void on_part(wire::TaskOutcome part) override { uplink_.add(std::move(part)); }
  void on_outcome(wire::TaskOutcome outcome, Dispatcher::Ticket ticket) override;
  void on_returned(std::uint64_t task, Dispatcher::Ticket ticket,
                   bool was_running_on_lost_host) override;
  void on_news(const wire::FarmReport& report) override;
  void on_placed() override;
  Task<> drain() override { return uplink_.drain(); }
  void start_reduction();
  void pass_on_reduced(const wire::TaskOutcome* reduced);

  Stream& stream_;
  const SignedJob& job_;
  FarmContext& context_;
  Uplink uplink_{stream_};
  Dispatcher dispatcher_{context_, job_, *this};
  wire::RecentBundles bundles_;
  std::optional<std::uint32_t> reported_slots_;
  std::uint32_t owed_ = 0;  // Tasks that the holder has asked back.
  Batch gathering_;
  Batch reducing_;
  bool reduces_;
};

}  // namespace isobar::agent
