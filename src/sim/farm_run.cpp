#include "sim/farm_run.h"

#include <algorithm>
#include <deque>

#include "base/error.h"
#include "network/cost.h"
#include "placement/estimate.h"

namespace isobar::sim {
namespace {

using placement::TaskId;

constexpr HostIndex origin = 0;
constexpr Seconds sensing_period = 1s;

/// The hosts fetch their tasks' inputs one after another, and run a task on each core.
class FarmSimulation {
 public:
  FarmSimulation(World& world, const SimulatedSurvey& survey, const Farm& farm,
                 std::string_view placement)
      : world_{world},
        hosts_{survey.hosts},
        map_{survey.result.map},
        farm_{farm},
        placement_{placement},
        began_{world.now()},
        benches_(hosts_.size()),
        scheduler_{[this](TaskId, HostIndex host) { return benches_[host].staging; }} {
    result_.tasks_by_host.resize(hosts_.size());
    for (HostIndex host = 0; host < hosts_.size(); ++host) {
      scheduler_.add_worker();
      const network::Transfer fetch{{origin, host}, farm.input};
      if (must_fetch(host))
        benches_[host].staging = network::predict(map_, {&fetch, 1}).front().duration;
    }
    sense();
  }

  FarmResult run(Random& random) {
    for (TaskId task = 0; task < farm_.flops.size(); ++task) {
      if (is_scheduled()) scheduler_.submit({.id = task, .has_inputs = farm_.input > Bytes{}});
      if (placement_ == "round-robin") give(task % hosts_.size(), next_task_++);
      if (placement_ == "random") give(random.below(hosts_.size()), next_task_++);
    }
    while (ended_ < farm_.flops.size() && !has_failed_) {
      sense();
      dispatch();
      constexpr double most_steps = 1000;  // For each e-fold of a long farm's time.
      const Seconds step = std::max(sensing_period, (world_.now() - began_) / most_steps);
      world_.run_for(std::clamp<Seconds>(scheduler_.deadline() - world_.now(), step / 100, step));
    }
    if (has_failed_) {
      throw Error{ErrorCode::bad_input, "a host or a link failed during the farm",
                  "use a platform with no state profiles"};
    }
    return result_;
  }

 private:
  struct Bench {
    placement::Capacity capacity;
    Seconds staging{};
    std::deque<TaskId> fetching;
    std::deque<TaskId> waiting;
    std::uint32_t running = 0;

    std::size_t held() const { return fetching.size() + waiting.size() + running; }
  };

  bool is_scheduled() const { return placement_ == placement_names.front(); }
  bool must_fetch(HostIndex host) const { return host != origin && farm_.input > Bytes{}; }

  void sense() {
    for (HostIndex host = 0; host < hosts_.size(); ++host) {
      const std::uint32_t cores = world_.platform().hosts[hosts_[host]].cores;
      const directory::HostRecord record{
          .slots = cores,
          .status = {.cpus = cores, .cpu_available = world_.availability(hosts_[host])}};
      benches_[host].capacity = placement::capacity_of(record, {});
      if (host != origin) benches_[host].capacity.round_trip = map_.round_trip({origin, host});
      scheduler_.set_capacity(host, benches_[host].capacity);
    }
  }

  void dispatch() {
    if (!is_scheduled()) return dispatch_by_load();
    for (auto [host, count] : scheduler_.recalls(world_.now())) {
      for (auto& waiting = benches_[host].waiting; count > 0 && !waiting.empty(); --count) {
        if (auto work = scheduler_.on_returned(host, waiting.back(), world_.now()))
          scheduler_.put_back(std::move(*work));
        waiting.pop_back();
      }
    }
    for (const auto& [work, host] : scheduler_.assign(world_.now())) give(host, work.id);
  }

  /// Of the hosts with a free slot, the least loaded gets the next task.
  void dispatch_by_load() {
    const auto appeal = [](const Bench& bench) {
      return bench.held() < bench.capacity.slots ? bench.capacity.speed : 0;
    };
    while (next_task_ < farm_.flops.size()) {
      const auto best = std::ranges::max_element(benches_, {}, appeal);
      if (appeal(*best) == 0) return;
      give(best - benches_.begin(), next_task_++);
    }
  }

  void give(HostIndex host, TaskId task) {
    benches_[host].fetching.push_back(task);
    if (benches_[host].fetching.size() == 1) fetch(host);
  }

  void fetch(HostIndex host) {
    if (!must_fetch(host)) return on_fetched(host);
    result_.moved += farm_.input;
    world_.send({hosts_[origin], hosts_[host]}, farm_.input, [this, host](bool is_done) {
      has_failed_ = has_failed_ || !is_done;
      if (has_failed_) return;
      on_fetched(host);
      if (!benches_[host].fetching.empty()) fetch(host);
      dispatch();
    });
  }

  void on_fetched(HostIndex host) {
    Bench& bench = benches_[host];
    if (is_scheduled() && farm_.input > Bytes{})
      scheduler_.on_staged(host, bench.fetching.front(), world_.now());
    bench.waiting.push_back(bench.fetching.front());
    bench.fetching.pop_front();
    start_tasks(host);
  }

  void start_tasks(HostIndex host) {
    Bench& bench = benches_[host];
    for (; bench.running < bench.capacity.slots && !bench.waiting.empty();
         bench.waiting.pop_front()) {
      const TaskId task = bench.waiting.front();
      ++bench.running;
      world_.compute(hosts_[host], farm_.flops[task],
                     [this, host, task, since = world_.now()](bool is_done) {
                       has_failed_ = has_failed_ || !is_done;
                       if (!has_failed_) on_ended(host, task, world_.now() - since);
                     });
    }
  }

  void on_ended(HostIndex host, TaskId task, Seconds run_time) {
    if (is_scheduled()) scheduler_.on_finished(host, task, run_time, true, world_.now());
    --benches_[host].running;
    ++ended_;
    ++result_.tasks_by_host[host];
    result_.duration = world_.now() - began_;
    start_tasks(host);
    dispatch();
  }

  World& world_;
  const std::vector<HostIndex>& hosts_;
  const network::Map& map_;
  const Farm& farm_;
  std::string_view placement_;
  Instant began_;
  std::vector<Bench> benches_;
  placement::Scheduler scheduler_;
  TaskId next_task_ = 0;  // Of the simpler placements.
  std::size_t ended_ = 0;
  bool has_failed_ = false;
  FarmResult result_;
};

}  // namespace

FarmResult run_farm(World& world, const SimulatedSurvey& survey, const Farm& farm,
                    std::string_view placement, Random& random) {
  return FarmSimulation{world, survey, farm, placement}.run(random);
}

}  // namespace isobar::sim
