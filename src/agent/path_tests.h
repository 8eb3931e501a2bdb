#pragma once

#include "agent/grid_testbed.h"
#include "mapper/probe.h"
#include "tuning/patient.h"
#include "wire/watch.pb.h"

namespace isobar::agent {

/// Tests of the paths from the first members of a party to the member after them. It lives on a
/// worker thread. Calls throw mapper::HostLost, which explain() turns into an Error.
class PathTests {
 public:
  PathTests(transport::Loop& loop, Party& party, HostIndex senders, std::uint32_t ip_version);

  HostIndex receiver() const { return senders_; }
  const std::string& name(HostIndex member) const { return party_.name(member); }
  Error explain(const mapper::HostLost& lost) const;

  /// Has one host carry out an order.
  wire::Examined ask(HostIndex host, const wire::Examine& order, Seconds patience = 5s);
  Seconds round_trip(HostIndex sender);
  tuning::Quiet listen(HostIndex sender, unsigned pings, Seconds gap);

  struct Sent {
    std::vector<tuning::TcpRun> runs;  ///< One for each sender.
    bool was_cut_short = false;
  };
  /// Sends from all senders at once, in whatever experiments `method` makes on the testbed.
  Sent send_tcp(const tuning::Tuning& tuning,
                const std::function<mapper::Observation(mapper::Testbed&)>& method);
  /// Each of `quiet` is what listen() found for that sender.
  std::vector<tuning::UdpRun> send_udp(std::span<const tuning::Quiet> quiet, Bandwidth rate,
                                       Seconds length);

 private:
  using Examinations = std::map<HostIndex, wire::Examine>;
  std::map<HostIndex, wire::Examined> ask_each(const Examinations& orders, Seconds patience);

  Party& party_;
  HostIndex senders_;
  std::uint32_t ip_version_;
  GridTestbed testbed_;
};

/// Runs `work` on a worker thread.
Task<> run_tests(Core& core, Party& party, HostIndex senders, std::uint32_t ip_version,
                 std::function<void(PathTests&)> work);

}  // namespace isobar::agent
