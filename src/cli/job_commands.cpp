#include "base/host_list.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/job_view.h"
#include "wire/fields.h"

namespace isobar::cli {
namespace {

constexpr std::size_t shown_ended_jobs = 10;
constexpr std::size_t shown_command_bytes = 48;

struct JobOptions {
  std::string id;
  bool lists_all = false;
  bool shows_bar = false;
  bool retries_failed = false;
};

std::string time_of_job(const wire::JobRecord& job) {
  if (job.state() != wire::JobRecord::RUNNING)
    return to_string(Seconds{job.ended_at_s() - job.started_at_s()});
  return job.time_left_s() > 0 ? to_string(Seconds{job.time_left_s()}) + " to go" : "";
}

int list_jobs(const JobOptions& options, const Call& call) {
  client::Client client = connect();
  const client::JobList list = client::list_jobs(client);
  if (call.output == Output::json) {
    print(formats::jobs_to_json(list.jobs, list.unreached));
    return 0;
  }
  Table table{"llllrrlrl",
              {"JOB", "USER", "HOLDER", "STATE", "ENDED", "FAILED", "STARTED", "TIME", "COMMAND"}};
  std::size_t ended = 0;
  for (const wire::JobRecord& job : list.jobs) {
    const bool is_history = job.state() != wire::JobRecord::RUNNING && !job.is_detached();
    if (is_history && ++ended > shown_ended_jobs && !options.lists_all) continue;
    table.add({printable(job.id()), printable(job.user()), job.holder(),
               std::string{formats::state_of(job)},
               fmt::format("{}/{}", job.succeeded() + job.failed(), job.tasks()),
               std::to_string(job.failed()), local_time(wire::decode_time(job.started_at_s())),
               time_of_job(job), printable(job.summary().substr(0, shown_command_bytes))});
  }
  list.jobs.empty() ? tell("There are no jobs. Start one with `isobar farm`.")
                    : print(table.text());
  if (ended > shown_ended_jobs && !options.lists_all)
    tell(fmt::format("{} more with --all.", ended - shown_ended_jobs));
  if (!list.unreached.empty())
    tell(fmt::format("Out of reach, and may hold more: {}.", fold_host_list(list.unreached)));
  return 0;
}

Action ending_job(wire::JobRecord (*end)(client::Client&, const std::string&),
                  const std::string& id) {
  return [end, &id](const Call& call) {
    client::Client client = connect();
    const wire::JobRecord job = end(client, id);
    if (call.output == Output::json) print(formats::job_to_json(job, {}, {}));
    return 0;
  };
}

}  // namespace

void add_job_commands(Command program) {
  auto& options = program.keep<JobOptions>();
  const Command jobs = program.add("jobs", "List farms, and attach to, cancel or resume one",
                                   [&](const Call& call) { return list_jobs(options, call); });
  jobs.flag("--all", options.lists_all, "With all that have ended, not only the latest");
  const Command attach = jobs.add(
      "attach", "Get a job's output and files, and wait for its end", [&](const Call& call) {
        client::Client client = connect();
        JobView view{call.output, options.shows_bar, JobView::Visit::attach};
        return view.finish(client, client::attach_job(client, options.id, view));
      });
  const Command resume = jobs.add(
      "resume", "Run the tasks of a stopped job that have no result", [&](const Call& call) {
        client::Client client = connect();
        JobView view{call.output, options.shows_bar, JobView::Visit::resume};
        return view.finish(client,
                           client::resume_job(client, options.id, options.retries_failed, view));
      });
  resume.flag("--failed", options.retries_failed, "And those that failed");
  for (const Command command : {attach, resume})
    command.flag("--bar", options.shows_bar, "Show progress and the time left");
  for (const Command command :
       {attach, resume,
        jobs.add("cancel", "Kill a job's tasks; its results so far are kept",
                 ending_job(client::cancel_job, options.id)),
        jobs.add("remove", "Cancel a job, and drop its results and inputs",
                 ending_job(client::remove_job, options.id))})
    command.option("job", options.id, "Its id").required();
}

}  // namespace isobar::cli
