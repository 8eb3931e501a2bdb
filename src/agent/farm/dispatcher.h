#pragma once

#include "agent/farm/context.h"
#include "network/router.h"
#include "placement/scheduler.h"

namespace isobar::agent {

/// Hands a job's tasks to hosts, and to the heads of other sites, as the scheduler says.
class Dispatcher {
 public:
  /// A task on its way through.
  struct Ticket {
    wire::BundlePointer bundle;
    std::vector<std::string> avoid;  ///< Hosts on which it has failed.
    bool is_suspect = false;
    std::uint32_t tries = 0;
    std::uint32_t losses = 0;
    std::optional<placement::WorkerId> child;
  };

  /// The holder of the job, or the head of a site. A ticket that it gets is no longer the
  /// dispatcher's.
  class Owner {
   public:
    virtual ~Owner() = default;
    virtual void on_part(wire::TaskOutcome part) = 0;
    virtual void on_outcome(wire::TaskOutcome outcome, Ticket ticket) = 0;
    virtual void on_returned(std::uint64_t task, Ticket ticket, bool was_running_on_lost_host) = 0;
    /// Its staged tasks, refusals, notices and reduction.
    virtual void on_news(const wire::FarmReport& report) = 0;
    /// After each round of placing.
    virtual void on_placed() = 0;
    /// Waits while it has too much to pass on.
    virtual Task<> drain() = 0;
  };

  Dispatcher(FarmContext& context, const SignedJob& job, Owner& owner);

  /// Hosts of other sites are reached through a head if `has_heads`.
  void employ(std::vector<HostId> hosts, bool has_heads);
  /// For the tasks on this agent's own host.
  void set_environment(const google::protobuf::RepeatedPtrField<std::string>& environment);
  void submit(std::uint64_t task, Ticket ticket, bool is_urgent);
  /// Takes back up to `count` tasks that are not yet placed.
  std::vector<std::uint64_t> withdraw(std::size_t count);
  /// Asks the children for tasks that they have not started.
  void recall(std::uint32_t count);
  /// False if this host does not work for the job.
  bool reduce_here(std::string input);

  placement::Scheduler& scheduler() { return scheduler_; }
  const std::map<std::uint64_t, Ticket>& tickets() const { return tickets_; }
  std::size_t working_hosts() const { return hosts_.size() - refusals_.size(); }
  /// Why no host can work for the job, if none can. It is `unreachable` if one may yet return.
  std::optional<Error> obstacle() const;

  /// Until it is stopped, and its children have wound up.
  Task<> run();
  void stop();
  /// After run(), and before the dispatcher ends: a host that was being dialled can take a while.
  Task<> join() const;

 private:
  struct Child {
    HostId host;
    std::string name;
    std::vector<HostId> members;  ///< Of the site that it heads, if it does.
    std::unique_ptr<Stream> stream;
    wire::FarmOrders orders;
    wire::RecentBundles bundles;
    std::set<std::string> digests;  ///< Of the wares that it has been sent.
    std::optional<Seconds> round_trip;
    bool is_gone = false;
    bool was_set_aside = false;
  };

  void review_hosts();
  void add_child(const directory::Host& host, std::vector<HostId> members);
  Task<> follow(placement::WorkerId id, directory::Host host);
  Task<> listen(placement::WorkerId id, directory::Host host);
  void on_report(placement::WorkerId id, wire::FarmReport& report);
  void on_lost(placement::WorkerId id);
  void refuse(const HostId& host, const Error& reason);
  void notice(const std::string& text);
  std::optional<Ticket> take_ticket(std::uint64_t task, placement::WorkerId id);
  void place();
  Seconds staging_time(std::uint64_t task, placement::WorkerId id);
  Bandwidth rate_between(const std::string& holder, const Child& child);

  FarmContext& context_;
  const SignedJob& job_;
  Owner& owner_;
  placement::Scheduler scheduler_;
  Crew crew_{context_.core.loop};
  std::vector<HostId> hosts_;
  bool has_heads_ = false;
  std::vector<std::string> environment_;
  std::deque<Child> children_;  // By the scheduler's numbers.
  std::map<HostId, Error> refusals_;
  std::map<HostId, Instant> lost_at_;
  std::map<std::uint64_t, Ticket> tickets_;
  std::shared_ptr<const network::Map> map_ = context_.maps.current();
  std::optional<network::Router> router_;
  std::map<std::pair<std::string, HostId>, Bandwidth> rates_;
  Instant first_placing_;
  Instant next_review_;
  bool has_news_ = false;
  bool is_stopped_ = false;
  transport::Event changed_;
};

}  // namespace isobar::agent
