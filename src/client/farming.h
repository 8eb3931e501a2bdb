#pragma once

#include "client/client.h"
#include "wire/farm.pb.h"

// Task farms, and the jobs that they leave. Calls block, and throw Error.
namespace isobar::client {

struct FarmTask {
  std::uint64_t sequence = 0;
  std::vector<std::string> command;  ///< To be joined by the number of its slot, as is the tag.
  std::vector<std::string> tag;
  std::vector<std::string> inputs;  ///< Each is `PATH`, `HOST:PATH` or `grid:/PATH`.
  std::vector<std::string> returns;
  std::string results;
};

struct Farm {
  /// The options. Its identity, folder and inputs are filled in.
  wire::Job job;
  std::vector<std::string> inputs;  ///< For all tasks.
  bool has_task_inputs = false;
  std::string holder;  ///< Of a detached job. Empty for the most suitable.
  /// Returns a few tasks, or none at the end. It may block, on a thread of its own that is not
  /// waited for, so it has to own what it uses.
  std::function<std::vector<FarmTask>()> next_tasks;
};

/// Hears of each task once, with all its output together. Its files are back by then.
class JobWatcher {
 public:
  virtual ~JobWatcher() = default;
  virtual void on_start(const wire::Job& job) = 0;
  virtual void on_output(const wire::FarmTask& task, std::uint32_t slot, bool is_error,
                         std::string_view bytes) = 0;
  virtual void on_result(const wire::FarmTask& task, const wire::TaskOutcome& outcome) = 0;
  virtual void on_notice(const std::string& text) = 0;
  /// After each batch of results, which the journal may forget once it returns.
  virtual void on_progress(const wire::JobRecord& record) = 0;
};

/// These three return when the job has ended, or when the holder of a detached one has it all.
wire::JobRecord run_farm(Client& client, Farm farm, JobWatcher& watcher);
wire::JobRecord attach_job(Client& client, const std::string& id, JobWatcher& watcher);
wire::JobRecord resume_job(Client& client, const std::string& id, bool retries_failed,
                           JobWatcher& watcher);

struct JobList {
  std::vector<wire::JobRecord> jobs;  ///< The newest first.
  std::vector<std::string> unreached;
};
/// The user's own, or for an admin everyone's.
JobList list_jobs(Client& client);
wire::JobRecord cancel_job(Client& client, const std::string& id);
/// Cancels it, and drops its journal and its results.
wire::JobRecord remove_job(Client& client, const std::string& id);

}  // namespace isobar::client
