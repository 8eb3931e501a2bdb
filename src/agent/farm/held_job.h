#pragma once

#include "agent/farm/dispatcher.h"
#include "store/job_journal.h"
#include "wire/fields.h"

namespace isobar::agent {

/// A job while it runs. It takes tasks from the journal and gives each exactly one result there.
class HeldJob : Dispatcher::Owner {
 public:
  /// `next_position` is the first that no result in the journal has.
  HeldJob(FarmContext& context, SignedJob job, wire::JobRecord record, std::uint64_t next_position);

  /// Ends when the record says that the job has.
  Task<> run();
  /// After run(), and before the job is destroyed.
  Task<> join() const { return dispatcher_.join(); }
  /// Takes what the client that started it sends. Throws Error.
  Task<> take(const wire::JobNote& note);
  void set_environment(const wire::Strings& environment) {
    dispatcher_.set_environment(environment);
  }
  void stop(const Error& reason);

  /// As far as it is in the journal.
  const wire::JobRecord& record() const { return committed_; }
  /// Results before this position are in the journal.
  std::uint64_t frontier() const { return frontier_; }
  const std::vector<std::string>& notices() const { return notices_; }
  const transport::Event& progressed() const { return progressed_; }
  /// While its client is stuck, the job waits, so that its output does not fill the disk.
  void set_client_is_behind(bool is_behind) { client_is_behind_ = is_behind; }

 private:
  struct Entries {
    std::vector<wire::TaskOutcome> parts;
    std::vector<store::JobJournal::Result> results;
    std::size_t bytes = 0;
  };

  Task<> load_tasks();
  Task<> keep_journal();
  Task<> commit();
  void on_part(wire::TaskOutcome part) override;
  void on_outcome(wire::TaskOutcome outcome, Dispatcher::Ticket ticket) override;
  void on_returned(std::uint64_t task, Dispatcher::Ticket ticket,
                   bool was_running_on_lost_host) override;
  void on_news(const wire::FarmReport& report) override;
  void on_placed() override;
  Task<> drain() override;
  void conclude(const wire::TaskOutcome& outcome);
  void end(wire::JobRecord::State state);
  bool wants_tasks();

  FarmContext& context_;
  SignedJob job_;
  Dispatcher dispatcher_{context_, job_, *this};
  wire::JobRecord record_;
  wire::JobRecord committed_;
  Entries entries_;
  std::uint64_t next_position_;
  std::uint64_t frontier_ = 0;
  std::uint64_t loaded_ = 0;  // The first task that the dispatcher has not seen.
  std::uint64_t first_dropped_ = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t ended_before_;  // In earlier rounds, which count towards no halt.
  std::uint64_t failed_before_;
  bool client_is_behind_ = false;
  Bytes written_while_behind_;
  std::vector<std::string> notices_;
  std::optional<Instant> without_hosts_since_;
  bool is_dirty_ = true;
  bool has_wound_up_ = false;
  transport::Event changed_;
  transport::Event progressed_;
};

}  // namespace isobar::agent
