#include "client/farming.h"

#include <deque>
#include <thread>

#include <unistd.h>

#include "base/text.h"
#include "client/job_link.h"
#include "client/location.h"
#include "client/wares.h"
#include "placement/estimate.h"
#include "transfer/paths.h"
#include "transfer/tally.h"
#include "wire/fields.h"

namespace isobar::client {
namespace {

using wire::JobRecord;
using wire::JobRequest;

constexpr std::size_t bundle_size = 32 << 10;
constexpr std::size_t most_batches_ahead = 32;
constexpr std::uint64_t most_tasks_ahead = 2'000'000;
constexpr Seconds review_period = 2s;

/// What follows `/./`, or else all of it.
std::string after_mark(const std::string& path) {
  const std::size_t mark = path.find("/./");
  return mark == std::string::npos ? path : path.substr(mark + 3);
}

/// Where a task finds the input.
std::string path_for(const std::string& source, const std::vector<std::string>& command) {
  const Location location = location_of(source);
  std::string path = after_mark(location.path);
  if (!location.hosts.empty() && path == location.path) {
    const auto names_it = [&](const std::string& text) {
      return text.find(source) != std::string::npos;
    };
    path = std::ranges::any_of(command, names_it) ? source : transfer::name_of_source(path);
  }
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path.empty() ? "." : path;
}

/// Runs Farm::next_tasks on a thread, a little ahead of need.
class TaskQueue {
 public:
  TaskQueue(std::function<std::vector<FarmTask>()> next, std::function<void()> on_more) {
    state_->on_more = std::move(on_more);
    std::thread{[state = state_, next = std::move(next)] { fill(*state, next); }}.detach();
  }
  TaskQueue(const TaskQueue&) = delete;
  ~TaskQueue() {
    const std::scoped_lock lock{state_->mutex};
    state_->on_more = nullptr;
    state_->has_room.notify_one();
  }

  /// None if it has to wait, and an empty batch at the end.
  std::optional<std::vector<FarmTask>> take() {
    const std::scoped_lock lock{state_->mutex};
    if (state_->batches.empty() && state_->failure) std::rethrow_exception(state_->failure);
    if (state_->batches.empty()) return std::nullopt;
    std::vector<FarmTask> batch = std::move(state_->batches.front());
    state_->batches.pop_front();
    state_->has_room.notify_one();
    return batch;
  }

 private:
  struct State {
    std::mutex mutex;
    std::condition_variable has_room;
    std::deque<std::vector<FarmTask>> batches;
    std::exception_ptr failure;
    std::function<void()> on_more;
  };

  static void fill(State& state, const std::function<std::vector<FarmTask>()>& next) {
    for (bool has_ended = false; !has_ended;) {
      std::vector<FarmTask> batch;
      std::exception_ptr failure;
      try {
        batch = next();
      } catch (const std::exception&) {
        failure = std::current_exception();
      }
      has_ended = batch.empty();
      std::unique_lock lock{state.mutex};
      state.has_room.wait(
          lock, [&] { return state.batches.size() < most_batches_ahead || !state.on_more; });
      if (!state.on_more) return;
      state.failure = failure;
      if (!failure) state.batches.push_back(std::move(batch));
      state.on_more();
    }
  }

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

/// Signs a job for the hosts that can take it, and again when there are more.
class Sponsor {
 public:
  Sponsor(Client& client, wire::Job job, std::string holder)
      : client_{client}, job_{std::move(job)}, holder_{std::move(holder)} {
    job_.set_round(os::random_bytes(8));
    const std::vector<placement::Estimate> ranking = rank();
    if (!job_.waits_for_hosts()) placement::check_any_takes(ranking, user());
    if (holder_.empty()) holder_ = choose_holder(ranking);
    holder_id_ = directory::find_host(client_.hosts(), holder_).record->id;
    find_targets(ranking);
  }

  wire::Job& job() { return job_; }
  const std::string& holder() const { return holder_; }
  bool is_at_home() const {
    return client_.link().is_local() && holder_id_ == client_.link().agent() && !job_.is_detached();
  }

  /// Of hosts that were asked for by name and cannot take it.
  void tell_refusals(JobWatcher& watcher) {
    if (job_.host_lists().empty()) return;
    for (const placement::Estimate& estimate : rank()) {
      if (estimate.refusal)
        watcher.on_notice(fmt::format(
            "not using {}", estimate.refusal->within(estimate.host->record->name).what()));
    }
  }

  wire::Warrant sign(const wire::Claim& claim, std::span<const HostId> targets = {}) {
    return wire::sign(claim, client_.link().credentials(access::Right::run), holder_id_, targets,
                      os::wall_now(), access::job_lifetime);
  }
  wire::Warrant sign_job() {
    wire::Claim claim;
    claim.set_job(job_.SerializeAsString());
    return sign(claim, targets_);
  }
  void permit_inputs() {
    std::vector<HostId> hosts = targets_;
    hosts.push_back(holder_id_);
    *job_.mutable_permit() = permit_wares(client_, hosts);
  }

  wire::JobNote opening() const {
    wire::JobNote note;
    if (!is_at_home()) return note;
    note.add_environment("PWD=" + job_.callers_folder());
    for (char** entry = environ; *entry != nullptr; ++entry) note.add_environment(*entry);
    return note;
  }

  /// Waits for news, and now and then looks for more hosts.
  void attend(JobLink& holder, bool may_wait) {
    holder.attend(may_wait ? next_review_ : Instant{});
    if (os::now() < next_review_ || holder.has_ended()) return;
    next_review_ = os::now() + review_period;
    client_.link().forget();
    if (!find_targets(rank())) return;
    if (job_.has_permit()) permit_inputs();
    wire::JobNote note;
    *note.mutable_renewal() = sign_job();
    holder.post(note);
  }

 private:
  const access::Identity& user() { return client_.link().user(access::Right::run); }

  std::vector<placement::Estimate> rank() {
    Random random{os::random_seed()};
    return placement::rank(client_.directory(), {wire::texts_of(job_.host_lists()), job_.where()},
                           user(), {{job_.cpus(), {job_.memory_bytes()}, job_.gpus()}}, random);
  }

  std::string choose_holder(const std::vector<placement::Estimate>& ranking) {
    const directory::Host& own = client_.link().own_host();
    const bool is_local = client_.link().is_local();
    if (is_local && !job_.is_detached()) return own.record->name;
    const auto merit = [&](const placement::Estimate& estimate) {
      const directory::HostRecord& host = *estimate.host->record;
      // The caller's own machine is the one that may be closed.
      return std::tuple{!estimate.refusal, (host.id == own.record->id) != is_local,
                        host.gateways.empty(), client_.directory().is_issuer(*estimate.host),
                        host.status.disk_free};
    };
    return ranking.empty() ? own.record->name
                           : std::ranges::max(ranking, {}, merit).host->record->name;
  }

  /// True if there are new ones.
  bool find_targets(const std::vector<placement::Estimate>& ranking) {
    const std::size_t before = targets_.size();
    for (const placement::Estimate& estimate : ranking) {
      const HostId& id = estimate.host->record->id;
      const bool is_left_behind = job_.is_detached() && client_.link().is_local() &&
                                  id == client_.link().agent() && id != holder_id_ &&
                                  !(targets_.empty() && &estimate == &ranking.back());
      // One that is only out of reach may be back before the job ends.
      const bool may_work =
          !estimate.refusal || (estimate.host->state != directory::State::left &&
                                estimate.refusal->code() == ErrorCode::unreachable);
      if (may_work && !is_left_behind && std::ranges::count(targets_, id) == 0)
        targets_.push_back(id);
    }
    return targets_.size() > before;
  }

  Client& client_;
  wire::Job job_;
  std::string holder_;
  HostId holder_id_;
  std::vector<HostId> targets_;
  Instant next_review_ = os::now() + review_period;
};

/// Turns tasks into signed bundles, and their inputs into wares.
class Packer {
 public:
  Packer(Client& client, Sponsor& sponsor) : client_{client}, sponsor_{sponsor} {}

  std::uint64_t packed() const { return packed_; }

  void add_inputs(const std::vector<std::string>& sources, const std::vector<std::string>& command,
                  google::protobuf::RepeatedPtrField<wire::FarmInput>& inputs) {
    stock(sources);
    for (const std::string& source : sources) {
      wire::FarmInput& input = *inputs.Add();
      input.set_path(path_for(source, command));
      *input.mutable_ware() = wares_.at(source);
      input.set_is_callers(location_of(source).hosts.empty() && after_mark(source) == source);
    }
  }

  void pack(const std::vector<FarmTask>& tasks, wire::JobNote& note) {
    if (wares_.size() > most_remembered_wares) wares_.clear();
    std::vector<std::string> sources;
    for (const FarmTask& task : tasks)
      sources.insert(sources.end(), task.inputs.begin(), task.inputs.end());
    stock(std::move(sources));
    wire::Bundle bundle;
    std::size_t size = 0;
    for (const FarmTask& task : tasks) {
      size += (*bundle.add_tasks() = encode(task)).ByteSizeLong();
      if (&task != &tasks.back() && size < bundle_size &&
          std::cmp_less(bundle.tasks_size(), wire::most_tasks_in_bundle))
        continue;
      bundle.set_job(sponsor_.job().id());
      bundle.set_first(std::exchange(packed_, packed_ + bundle.tasks_size()));
      wire::Claim claim;
      claim.set_bundle(std::exchange(bundle, {}).SerializeAsString());
      *note.add_bundles() = sponsor_.sign(claim);
      size = 0;
    }
  }

  void release() {
    std::vector<wire::Ware> by_holder;
    for (const auto& [holders, ware] : samples_) by_holder.push_back(ware);
    if (!by_holder.empty()) release_wares(client_, permit_, by_holder);
  }

 private:
  static constexpr std::size_t most_remembered_wares = 1 << 14;

  void stock(std::vector<std::string> sources) {
    std::set<std::string> seen;
    std::erase_if(sources, [&](const std::string& source) {
      return wares_.contains(source) || !seen.insert(source).second;
    });
    if (sources.empty()) return;
    if (samples_.empty()) permit_ = sponsor_.job().permit();
    std::vector<wire::Ware> wares =
        stock_wares(client_, {.sources = sources,
                              .permit = permit_,
                              .keeper = sponsor_.holder(),
                              .moves_all = sponsor_.job().is_detached()});
    for (std::size_t i = 0; i < sources.size(); ++i) {
      samples_.emplace(wire::texts_of(wares[i].holders()), wares[i]);
      wares_[sources[i]] = std::move(wares[i]);
    }
  }

  wire::FarmTask encode(const FarmTask& task) {
    wire::FarmTask message;
    message.set_sequence(task.sequence);
    wire::fill(message.mutable_command(), task.command);
    wire::fill(message.mutable_tag(), task.tag);
    message.set_results(task.results);
    add_inputs(task.inputs, task.command, *message.mutable_inputs());
    for (const std::string& destination : task.returns) {
      wire::FarmReturn& wanted = *message.add_returns();
      wanted.set_path(after_mark(destination));
      wanted.set_destination(destination);
    }
    return message;
  }

  Client& client_;
  Sponsor& sponsor_;
  wire::Warrant permit_;
  std::map<std::string, wire::Ware> wares_;
  std::map<std::vector<std::string>, wire::Ware> samples_;  // One for each set of holders.
  std::uint64_t packed_ = 0;
};

bool is_over(const JobLink& holder) {
  return holder.has_ended() || (holder.job().is_detached() && holder.record().has_all_tasks());
}

Task<> ask_for_jobs(Task<transport::Stream> opening, std::string host, JobList& list) try {
  transport::Stream stream = co_await std::move(opening);
  const auto news = co_await wire::receive_checked<wire::JobNews>(stream, os::now() + 5s);
  if (!news) throw wire::unreadable_message();
  for (const JobRecord& record : news->jobs()) {
    list.jobs.push_back(record);
    list.jobs.back().set_holder(host);
  }
} catch (const Error& error) {
  if (error.code() != ErrorCode::refused) list.unreached.push_back(host);
}

std::string holder_of(Client& client, const std::string& id) {
  const JobList list = list_jobs(client);
  const auto found = std::ranges::find(list.jobs, id, &JobRecord::id);
  if (found != list.jobs.end()) return found->holder();
  throw Error{ErrorCode::not_found, fmt::format("no host that answers holds a job {}", quoted(id)),
              "see `isobar jobs` and `isobar hosts`"};
}

JobRequest request_to(JobRequest::Verb verb, const std::string& id) {
  JobRequest request;
  request.set_verb(verb);
  request.set_id(id);
  return request;
}

std::pair<JobRecord, wire::Job> ask_holder(Client& client, JobRequest::Verb verb,
                                           const std::string& id) {
  JobLink holder{client, holder_of(client, id), request_to(verb, id), nullptr};
  while (holder.record().id().empty()) holder.attend(transport::never);
  return {holder.record(), holder.job()};
}

}  // namespace

JobRecord run_farm(Client& client, Farm farm, JobWatcher& watcher) {
  farm.job.set_id(KeyId::from_bytes(os::random_bytes(4)).hex().substr(0, 8));
  std::error_code folder_is_gone;
  farm.job.set_callers_folder(std::filesystem::current_path(folder_is_gone));
  if (farm.job.work_folder() == ".") farm.job.set_work_folder(farm.job.callers_folder());
  Sponsor sponsor{client, std::move(farm.job), farm.holder};
  sponsor.tell_refusals(watcher);
  wire::Job& job = sponsor.job();
  if (farm.has_task_inputs || !farm.inputs.empty()) sponsor.permit_inputs();
  Packer packer{client, sponsor};
  packer.add_inputs(farm.inputs, {job.summary(), job.setup()}, *job.mutable_inputs());
  for (const wire::FarmInput& input : job.inputs()) {
    if (input.ware().has_fault()) throw transfer::decode(input.ware().fault());
  }

  JobRequest request = request_to(JobRequest::START, job.id());
  *request.mutable_job() = sponsor.sign_job();
  JobLink holder{client, sponsor.holder(), request, &watcher};
  holder.post(sponsor.opening());
  TaskQueue queue{std::move(farm.next_tasks), [&, wake = holder.waker()] {
                    asio::post(client.link().loop().get_executor(), wake);
                  }};
  for (bool has_sent_all = false; !is_over(holder);) {
    const std::uint64_t ended = holder.record().succeeded() + holder.record().failed();
    const bool has_room = !has_sent_all && !holder.is_backed_up() &&
                          (job.is_detached() || packer.packed() < ended + most_tasks_ahead);
    wire::JobNote note;
    // Several at once cost fewer commits, and the first few must not wait for that.
    for (std::uint64_t first = packer.packed();
         has_room && !has_sent_all &&
         packer.packed() - first <= std::min<std::uint64_t>(first, 2048);) {
      const std::optional<std::vector<FarmTask>> batch = queue.take();
      if (!batch) break;
      packer.pack(*batch, note);
      note.set_is_last_bundle(has_sent_all = batch->empty());
      if (farm.has_task_inputs) break;
    }
    const bool has_posted = !note.bundles().empty() || note.is_last_bundle();
    if (has_posted) holder.post(note);
    sponsor.attend(holder, !has_posted);
  }
  const JobRecord& record = holder.record();
  if (!job.is_detached() && record.state() == JobRecord::DONE && record.failed() == 0)
    packer.release();
  return record;
}

JobRecord attach_job(Client& client, const std::string& id, JobWatcher& watcher) {
  JobLink holder{client, holder_of(client, id), request_to(JobRequest::ATTACH, id), &watcher};
  while (!holder.has_ended()) holder.attend(transport::never);
  return holder.record();
}

JobRecord resume_job(Client& client, const std::string& id, bool retries_failed,
                     JobWatcher& watcher) {
  auto [record, job] = ask_holder(client, JobRequest::SHOW, id);
  if (record.user_key() != client.link().user(access::Right::run).key.bytes())
    throw Error{ErrorCode::refused, "the job was started with other credentials", "use those"};
  if (!record.has_all_tasks()) {
    throw Error{ErrorCode::incomplete, "the job stopped before it had read all its arguments",
                "run the farm again; with --joblog and --resume it skips what is done"};
  }
  if (record.state() == JobRecord::DONE && !(retries_failed && record.failed() > 0)) {
    throw Error{ErrorCode::bad_input, "every task of the job has run",
                record.failed() > 0 ? "give --failed to run the failed ones again"
                                    : "see `isobar jobs attach`"};
  }
  Sponsor sponsor{client, std::move(job), holder_of(client, id)};
  if (sponsor.job().has_permit()) sponsor.permit_inputs();
  JobRequest request = request_to(JobRequest::RESUME, id);
  request.set_retries_failed(retries_failed);
  *request.mutable_job() = sponsor.sign_job();
  JobLink holder{client, sponsor.holder(), request, &watcher};
  holder.post(sponsor.opening());
  while (!is_over(holder)) sponsor.attend(holder, true);
  return holder.record();
}

JobList list_jobs(Client& client) {
  Link& link = client.link();
  JobList list;
  std::vector<HostId> ids;
  for (const directory::Host& host : link.hosts()) ids.push_back(host.record->id);
  const wire::Request request = job_request(link, {}, ids);
  std::vector<Task<>> tasks;
  for (const directory::Host& host : link.hosts()) {
    if (host.state != directory::State::left)
      tasks.push_back(ask_for_jobs(link.open(&host, request), host.record->name, list));
  }
  link.loop().run_until_done(link.loop().all(std::move(tasks)));
  std::ranges::sort(list.jobs, std::greater{}, &JobRecord::started_at_s);
  return list;
}

JobRecord cancel_job(Client& client, const std::string& id) {
  return ask_holder(client, JobRequest::CANCEL, id).first;
}

JobRecord remove_job(Client& client, const std::string& id) {
  return ask_holder(client, JobRequest::REMOVE, id).first;
}

}  // namespace isobar::client
