#include "placement/scheduler.h"

#include <algorithm>
#include <ranges>
#include <utility>

namespace isobar::placement {
namespace {

constexpr Seconds guessed_run_time = 1s;
constexpr Seconds shortest_run_time = 100us;
constexpr Seconds lead = 40ms;  // Work in hand beyond a round trip, as reports come in batches.
constexpr Seconds review_period = 100ms;
constexpr std::size_t most_in_hand_per_slot = 128;
constexpr std::size_t lookahead = 64;
constexpr double doubt = 1.25;  // An idle worker waits only for a gain that is beyond error.

auto is_task(TaskId task) {
  return [task](const auto& held) { return held.work.id == task; };
}

}  // namespace

Seconds Scheduler::Worker::corrected(Seconds staging) const {
  constexpr double floor_s = 0.05;  // Shorter fetches say nothing of a path's rate.
  return staging * (staging_s.blended(0, 0) + floor_s) /
         (predicted_staging_s.blended(0, 0) + floor_s);
}

Seconds Scheduler::Worker::fetch_backlog() const {
  Seconds sum{};
  for (const Held& each : fetching) sum += each.staging;
  return corrected(sum);
}

WorkerId Scheduler::add_worker(Capacity capacity) {
  workers_.push_back({.capacity = capacity});
  return static_cast<WorkerId>(workers_.size() - 1);
}

std::vector<Scheduler::Orphan> Scheduler::drop_worker(WorkerId worker) {
  Worker& lost = workers_[worker];
  std::vector<Orphan> orphans;
  for (Held& held : std::exchange(lost.ready, {}))
    orphans.push_back({std::move(held.work), orphans.size() < lost.capacity.slots});
  for (Held& held : std::exchange(lost.fetching, {})) orphans.push_back({std::move(held.work)});
  lost.capacity = {};
  return orphans;
}

void Scheduler::submit(Work work) { queue_.push_back({std::move(work)}); }
void Scheduler::put_back(Work work) { queue_.push_front({std::move(work)}); }

std::vector<Work> Scheduler::withdraw(std::size_t count) {
  std::vector<Work> withdrawn;
  for (; withdrawn.size() < count && !queue_.empty(); queue_.pop_back())
    withdrawn.push_back(std::move(queue_.back().work));
  return withdrawn;
}

bool Scheduler::is_set_aside(WorkerId worker) const {
  const auto is_sound = [&](const Worker& each) {
    return each.capacity.slots > 0 && !each.record.is_at_fault(tally_);
  };
  return workers_[worker].record.is_at_fault(tally_) && std::ranges::any_of(workers_, is_sound);
}

void Scheduler::find_usable() {
  for (WorkerId id = 0; id < workers_.size(); ++id)
    workers_[id].is_usable = workers_[id].capacity.slots > 0 && !is_set_aside(id);
}

Capacity Scheduler::capacity() const {
  Capacity all{.speed = 0};
  for (const Worker& worker : workers_) {
    if (!worker.is_usable) continue;
    all.slots += worker.capacity.slots;
    all.speed += worker.capacity.slots * worker.capacity.speed;
  }
  all.speed = all.slots == 0 ? 1 : all.speed / all.slots;
  return all;
}

Seconds Scheduler::run_time(const Worker& worker) const {
  const double work_s = work_s_.blended(expected_.value_or(guessed_run_time).count(), 0);
  return std::max(Seconds{worker.run_time_s.blended(work_s / worker.capacity.speed, 2)},
                  shortest_run_time);
}

Seconds Scheduler::staging(const Work& work, WorkerId worker) const {
  return work.has_inputs && staging_ ? staging_(work.id, worker) : 0s;
}

double Scheduler::tasks_per_second(const Worker& worker, Seconds staging) const {
  return 1s / std::max(run_time(worker) / worker.capacity.slots, worker.corrected(staging));
}

Prediction Scheduler::predict(const Work& work, WorkerId worker, Instant now) const {
  const Worker& chosen = workers_[worker];
  const Seconds each = run_time(chosen);
  Prediction prediction{.work = each};
  if (work.has_inputs)
    prediction.staging = chosen.fetch_backlog() + chosen.corrected(staging(work, worker));
  const std::size_t slots = std::max(1U, chosen.capacity.slots);
  const std::size_t ahead = chosen.held() + chosen.capacity.taken;
  if (ahead < slots) return prediction;
  const std::size_t slot = ahead % slots;
  const Seconds elapsed = slot < chosen.ready.size() ? now - chosen.ready[slot].since : 0s;
  // A task that is overdue is likely to run as long again.
  prediction.queue = std::chrono::abs(each - elapsed) + each * (ahead / slots - 1);
  return prediction;
}

bool Scheduler::accepts(WorkerId worker, const Work& work) const {
  if (work.is_suspect) {
    // Kept apart, so that the innocent do not die with the one that kills hosts.
    const auto is_suspect = [](const Held& held) { return held.work.is_suspect; };
    if (std::ranges::any_of(workers_[worker].ready, is_suspect) ||
        std::ranges::any_of(workers_[worker].fetching, is_suspect))
      return false;
  }
  const auto is_avoided = [&](WorkerId id) { return std::ranges::count(work.avoid, id) > 0; };
  if (!is_avoided(worker)) return true;
  for (WorkerId id = 0; id < workers_.size(); ++id) {
    if (workers_[id].is_usable && !is_avoided(id)) return false;
  }
  return true;
}

bool Scheduler::has_room(const Worker& worker, Seconds staging) const {
  const std::size_t slots = worker.capacity.slots;
  const Seconds notice = worker.capacity.round_trip + lead;
  // A second fetch fills the gap after a short one. More would only make the first ones late.
  if (worker.fetch_backlog() > (worker.fetching.size() < 2 ? 20 : 2) * notice) return false;
  if (worker.held() < slots) return true;
  if (!works_ahead_ || worker.held() >= slots * most_in_hand_per_slot) return false;
  if (worker.run_time_s.is_empty() || (worker.record.is_failing() && workers_.size() > 1))
    return false;
  const Seconds in_hand = run_time(worker) * (worker.held() + 1 - slots) / slots;
  const Seconds fetch = worker.corrected(staging);
  const bool fetches_ahead = worker.held() == slots && fetch > run_time(worker) / 20;
  return in_hand < notice + fetch || fetches_ahead;
}

/// The first task that it may take, unless a later one has its inputs nearer to it.
std::optional<std::size_t> Scheduler::next_for(WorkerId worker) {
  std::optional<std::size_t> best;
  Seconds least_detour{};
  std::size_t considered = 0;
  for (std::size_t place = 0; place < queue_.size() && considered < lookahead; ++place) {
    Queued& queued = queue_[place];
    if (!accepts(worker, queued.work)) continue;
    ++considered;
    const Seconds own = staging(queued.work, worker);
    Seconds least = queued.least_staging.value_or(own);
    for (WorkerId id = 0; own > 0s && !queued.least_staging && id < workers_.size(); ++id) {
      if (workers_[id].is_usable) least = std::min(least, staging(queued.work, id));
    }
    if (own > 0s) queued.least_staging = least;
    const Seconds detour = own - least;
    if (!best || detour < least_detour / 2) std::tie(best, least_detour) = std::pair{place, detour};
    if (least_detour < lead) break;
  }
  return best;
}

bool Scheduler::is_worth_it(const Choice& choice, Instant now) const {
  const Seconds finish = choice.prediction.finish() / doubt;
  // Until a task has ended, nothing says that its time depends on the processor.
  const bool is_blind = work_s_.is_empty() && !expected_;
  if (is_blind && choice.prediction.staging < guessed_run_time) return true;
  if (finish < lead || now + finish < horizon_) return true;
  const Work& work = queue_[choice.place].work;
  double others_per_second = 0;
  Seconds soonest = Seconds::max();
  for (WorkerId id = 0; id < workers_.size(); ++id) {
    if (id == choice.worker || !workers_[id].is_usable || !accepts(id, work)) continue;
    others_per_second += tasks_per_second(workers_[id], staging(work, id));
    soonest = std::min(soonest, predict(work, id, now).finish());
  }
  return others_per_second == 0 ||
         finish <= soonest + Seconds{(queue_.size() - 1.0) / others_per_second};
}

std::optional<Scheduler::Choice> Scheduler::choose(Instant now) {
  std::vector<Choice> choices;
  for (WorkerId id = 0; id < workers_.size(); ++id) {
    const Worker& worker = workers_[id];
    if (!worker.is_usable || !has_room(worker, staging(queue_.front().work, id))) continue;
    if (const std::optional<std::size_t> place = next_for(id))
      choices.push_back({*place, id, predict(queue_[*place].work, id, now)});
  }
  // Equals take turns, since a host's slots share its memory and its caches.
  std::ranges::stable_sort(choices, {}, [&](const Choice& choice) {
    const Worker& worker = workers_[choice.worker];
    return choice.prediction.finish() * (1 + 0.1 * worker.held() / worker.capacity.slots);
  });
  for (const Choice& choice : choices) {
    if (is_worth_it(choice, now)) return choice;
    deadline_ = now + review_period;
  }
  return std::nullopt;
}

std::vector<Scheduler::Assignment> Scheduler::assign(Instant now) {
  find_usable();
  deadline_ = Instant::max();
  std::vector<Assignment> assignments;
  while (!queue_.empty()) {
    const std::optional<Choice> choice = choose(now);
    if (!choice) break;
    const auto place = queue_.begin() + static_cast<std::ptrdiff_t>(choice->place);
    Worker& worker = workers_[choice->worker];
    (place->work.has_inputs ? worker.fetching : worker.ready)
        .push_back({place->work, now, staging(place->work, choice->worker)});
    assignments.push_back({std::move(place->work), choice->worker});
    queue_.erase(place);
  }
  return assignments;
}

std::vector<Scheduler::Recall> Scheduler::recalls(Instant now) {
  std::vector<Recall> wanted;
  if (!queue_.empty()) return wanted;
  const auto idle = std::ranges::find_if(workers_, [](const Worker& worker) {
    return worker.is_usable && worker.held() < worker.capacity.slots;
  });
  if (idle == workers_.end()) return wanted;
  for (WorkerId id = 0; id < workers_.size(); ++id) {
    Worker& worker = workers_[id];
    if (worker.ready.size() <= worker.capacity.slots) continue;
    deadline_ = std::min(deadline_, now + review_period);
    const Work& last = worker.ready.back().work;
    const Seconds elsewhere = predict(last, idle - workers_.begin(), now).finish();
    if (now < worker.recalled_at + review_period + worker.capacity.round_trip ||
        predict({}, id, now).finish() < doubt * elsewhere + review_period)
      continue;
    worker.recalled_at = now;
    const std::size_t waiting = worker.ready.size() - worker.capacity.slots;
    wanted.push_back({id, static_cast<std::uint32_t>((waiting + 1) / 2)});
  }
  return wanted;
}

void Scheduler::on_staged(WorkerId worker, TaskId task, Instant now) {
  Worker& fetcher = workers_[worker];
  const auto held = std::ranges::find_if(fetcher.fetching, is_task(task));
  if (held == fetcher.fetching.end()) return;
  const Instant start = std::max(held->since, std::exchange(fetcher.fetched_at, now));
  fetcher.staging_s.add((now - start).count());
  fetcher.predicted_staging_s.add(held->staging.count());
  fetcher.ready.push_back({std::move(held->work), now});
  fetcher.fetching.erase(held);
}

std::optional<Scheduler::Held> Scheduler::release(Worker& worker, TaskId task, Instant now) {
  for (std::deque<Held>* const list : {&worker.ready, &worker.fetching}) {
    const auto found = std::ranges::find_if(*list, is_task(task));
    if (found == list->end()) continue;
    const std::size_t slots = worker.capacity.slots;
    if (list == &worker.ready && std::cmp_less(found - list->begin(), slots) &&
        list->size() > slots)
      (*list)[slots].since = now;
    Held held = std::move(*found);
    list->erase(found);
    return held;
  }
  return std::nullopt;
}

std::optional<Work> Scheduler::on_returned(WorkerId worker, TaskId task, Instant now) {
  std::optional<Held> held = release(workers_[worker], task, now);
  return held ? std::optional{std::move(held->work)} : std::nullopt;
}

std::optional<Work> Scheduler::on_finished(WorkerId worker, TaskId task, Seconds run_time,
                                           bool has_succeeded, Instant now) {
  std::optional<Work> work = on_returned(worker, task, now);
  if (!work) return work;
  Worker& runner = workers_[worker];
  runner.record.add(has_succeeded, tally_);
  ++(has_succeeded ? tally_.successes : tally_.failures);
  // A host that fails at once would otherwise pass for the fastest.
  if (has_succeeded || tally_.successes == 0) {
    runner.run_time_s.add(run_time.count());
    work_s_.add(run_time.count() * runner.capacity.speed);
  }
  return work;
}

Seconds Scheduler::time_left() const {
  double tasks = static_cast<double>(queue_.size());
  double per_second = 0;
  for (WorkerId id = 0; id < workers_.size(); ++id) {
    if (!workers_[id].is_usable) continue;
    tasks += static_cast<double>(workers_[id].held());
    per_second +=
        tasks_per_second(workers_[id], queue_.empty() ? 0s : staging(queue_.front().work, id));
  }
  return Seconds{per_second == 0 ? 0 : tasks / per_second};
}

}  // namespace isobar::placement
