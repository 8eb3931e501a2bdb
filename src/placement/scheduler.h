#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "placement/pace.h"

namespace isobar::placement {

using TaskId = std::uint64_t;
using WorkerId = std::uint32_t;

/// What a worker offers. A worker is a host, or a whole site behind its head.
struct Capacity {
  std::uint32_t slots = 0;
  std::uint32_t taken = 0;  ///< Slots that others' work holds.
  double speed = 1;         ///< How fast a task runs there. On an idle, ordinary host it is one.
  Seconds round_trip{};
};

struct Work {
  TaskId id = 0;
  bool has_inputs = false;      ///< The worker has to fetch something, and says when it has.
  bool is_suspect = false;      ///< It was running on a host that died.
  std::vector<WorkerId> avoid;  ///< Unless there is no other.
};

struct Prediction {
  Seconds queue{};    ///< Until a slot is free.
  Seconds staging{};  ///< Until the inputs are there.
  Seconds work{};

  Seconds finish() const { return std::max(queue, staging) + work; }
};

/// Gives each task to the worker on which it should finish first.
///
/// Tasks are handed out as late as keeps the workers busy, so a wrong guess costs little. A worker
/// with room takes the next task unless the others would end all that is left sooner without it.
/// Run times and staging times are learned as tasks end. Call assign() after every event, and again
/// at deadline().
class Scheduler {
 public:
  /// How long the inputs that a worker lacks should take to reach it.
  using Staging = std::function<Seconds(TaskId, WorkerId)>;
  struct Assignment {
    Work work;
    WorkerId worker = 0;
  };
  /// Asks a worker for tasks that it has not started.
  struct Recall {
    WorkerId worker = 0;
    std::uint32_t count = 0;
  };
  struct Orphan {
    Work work;
    bool was_running = false;
  };

  /// `expected` is a task's run time at a speed of one, where a model knows it.
  explicit Scheduler(Staging staging = {}, std::optional<Seconds> expected = {})
      : staging_{std::move(staging)}, expected_{expected} {}

  WorkerId add_worker(Capacity capacity = {});
  void set_capacity(WorkerId worker, Capacity capacity) { workers_[worker].capacity = capacity; }
  /// It takes no more. What it held is the caller's to put back.
  std::vector<Orphan> drop_worker(WorkerId worker);

  void submit(Work work);
  void put_back(Work work);  ///< At the head of the queue.
  /// Takes up to `count` tasks off the end of the queue.
  std::vector<Work> withdraw(std::size_t count);
  /// Tasks that this scheduler has not seen will keep its workers busy until then.
  void expect_work_until(Instant time) { horizon_ = time; }
  /// From now on a task is handed out only for a free slot.
  void stop_working_ahead() { works_ahead_ = false; }

  std::vector<Assignment> assign(Instant now);
  std::vector<Recall> recalls(Instant now);
  Instant deadline() const { return deadline_; }

  void on_staged(WorkerId worker, TaskId task, Instant now);
  /// These two return none if the worker did not hold the task.
  std::optional<Work> on_finished(WorkerId worker, TaskId task, Seconds run_time,
                                  bool has_succeeded, Instant now);
  std::optional<Work> on_returned(WorkerId worker, TaskId task, Instant now);

  Prediction predict(const Work& work, WorkerId worker, Instant now) const;
  /// Until all that it knows of has ended.
  Seconds time_left() const;
  std::size_t queued() const { return queue_.size(); }
  std::uint64_t successes() const { return tally_.successes; }
  /// It fails everything, and gets no tasks while that seems to be its own fault.
  bool is_set_aside(WorkerId worker) const;
  /// Of the workers that take tasks, as one.
  Capacity capacity() const;

 private:
  struct Queued {
    Work work;
    std::optional<Seconds> least_staging;
  };
  struct Held {
    Work work;
    Instant since;
    Seconds staging{};  ///< As predicted, before any correction.
  };
  struct Worker {
    Capacity capacity;
    std::deque<Held> fetching;
    std::deque<Held> ready;  ///< The first of them fill the slots.
    Instant fetched_at;
    Instant recalled_at;
    FadingMean run_time_s;
    FadingMean staging_s;
    FadingMean predicted_staging_s;
    TrackRecord record;
    bool is_usable = false;

    std::size_t held() const { return fetching.size() + ready.size(); }
    Seconds corrected(Seconds staging) const;
    Seconds fetch_backlog() const;
  };
  struct Choice {
    std::size_t place = 0;
    WorkerId worker = 0;
    Prediction prediction;
  };

  void find_usable();
  Seconds run_time(const Worker& worker) const;
  Seconds staging(const Work& work, WorkerId worker) const;
  double tasks_per_second(const Worker& worker, Seconds staging) const;
  bool accepts(WorkerId worker, const Work& work) const;
  bool has_room(const Worker& worker, Seconds staging) const;
  std::optional<std::size_t> next_for(WorkerId worker);
  bool is_worth_it(const Choice& choice, Instant now) const;
  std::optional<Choice> choose(Instant now);
  std::optional<Held> release(Worker& worker, TaskId task, Instant now);

  Staging staging_;
  std::optional<Seconds> expected_;
  std::vector<Worker> workers_;
  std::deque<Queued> queue_;
  FadingMean work_s_;  // Run time at a speed of one.
  Tally tally_;
  bool works_ahead_ = true;
  Instant horizon_;
  Instant deadline_ = Instant::max();
};

}  // namespace isobar::placement
