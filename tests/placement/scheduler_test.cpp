#include "placement/scheduler.h"

#include <map>

#include "base/random.h"
#include "placement/booking.h"
#include "support/checks.h"

namespace isobar::test {
namespace {

using placement::Capacity;
using placement::Scheduler;
using placement::TaskId;
using placement::WorkerId;

/// Hosts that do as a scheduler tells them, in steps of virtual time.
class Workshop {
 public:
  struct Machine {
    Capacity claimed;
    double true_speed = 1;
    Seconds fetch_time{};
    bool fails = false;
    std::deque<TaskId> fetching;
    std::deque<TaskId> waiting;
    std::map<TaskId, Instant> running;  // Since when.
    Seconds fetched{};
    std::size_t ended = 0;
  };

  explicit Workshop(std::vector<Machine> all) : machines{std::move(all)} {
    for (const Machine& machine : machines) scheduler.add_worker(machine.claimed);
  }

  /// Returns when the last task ended.
  Seconds run(const std::vector<Seconds>& lengths, bool have_inputs = false) {
    for (TaskId id = 0; id < lengths.size(); ++id) scheduler.submit({id, have_inputs});
    const Instant start = now_;
    for (; endings.size() < lengths.size() && now_ < start + 1h; now_ += step) {
      for (const auto& [work, worker] : scheduler.assign(now_))
        (have_inputs ? machines[worker].fetching : machines[worker].waiting).push_back(work.id);
      for (auto [worker, count] : scheduler.recalls(now_)) {
        for (auto& waiting = machines[worker].waiting; count > 0 && !waiting.empty(); --count) {
          scheduler.put_back(scheduler.on_returned(worker, waiting.back(), now_).value_or(stray));
          waiting.pop_back();
        }
      }
      for (WorkerId id = 0; id < machines.size(); ++id) advance(id, lengths);
    }
    return now_ - start;
  }

  std::vector<Machine> machines;
  Scheduler scheduler{[this](TaskId, WorkerId worker) { return machines[worker].fetch_time; }};
  std::vector<TaskId> endings;

 private:
  void advance(WorkerId id, const std::vector<Seconds>& lengths) {
    Machine& machine = machines[id];
    if (!machine.fetching.empty()) machine.fetched += step;
    if (!machine.fetching.empty() && machine.fetched >= machine.fetch_time) {
      scheduler.on_staged(id, machine.fetching.front(), now_);
      machine.waiting.push_back(machine.fetching.front());
      machine.fetching.pop_front();
      machine.fetched = {};
    }
    std::erase_if(machine.running, [&](const auto& entry) {
      const auto [task, since] = entry;
      if (!machine.fails && now_ < since + lengths.at(task) / machine.true_speed) return false;
      EXPECT_TRUE(scheduler.on_finished(id, task, now_ - since, !machine.fails, now_));
      endings.push_back(task);
      ++machine.ended;
      return true;
    });
    for (; machine.running.size() < machine.claimed.slots && !machine.waiting.empty();
         machine.waiting.pop_front())
      machine.running[machine.waiting.front()] = now_;
  }

  static constexpr Seconds step = 10ms;
  const placement::Work stray{.id = ~0U};
  Instant now_{1h};
};

TEST(Scheduler, ASlowHostHelpsEarlyAndStaysOutOfTheTail) {
  Workshop shop{{{.claimed = {4}}, {.claimed = {1, 0, 0.1}, .true_speed = 0.1}}};
  EXPECT_LT(shop.run(std::vector<Seconds>(100, 1s)), 26s);
  EXPECT_EQ(shop.machines[1].ended, 2);
}

TEST(Scheduler, AFarSiteGetsOnlyTheInputsThatArriveInTime) {
  Workshop shop{{{.claimed = {2}, .fetch_time = 100ms},
                 {.claimed = {2}, .fetch_time = 500ms},
                 {.claimed = {16}, .fetch_time = 8s}}};
  // The three can take in 4, 2 and 0.125 tasks a second.
  EXPECT_LT(shop.run(std::vector<Seconds>(60, 500ms), true), 11.5s);
  EXPECT_LE(shop.machines[2].ended, 1);
}

TEST(Scheduler, LongTasksThatWereHandedOutAsShortOnesAreTakenBack) {
  Workshop shop{{{.claimed = {1}}, {.claimed = {1}}, {.claimed = {1}}, {.claimed = {1}}}};
  std::vector<Seconds> lengths(101, 1ms);
  lengths.resize(105, 10s);
  EXPECT_LT(shop.run(lengths), 11s);
}

TEST(Scheduler, AHostThatFailsEverythingIsSetAside) {
  Workshop shop{{{.claimed = {2}}, {.claimed = {2}, .fails = true}}};
  shop.run(std::vector<Seconds>(100, 1s));
  EXPECT_TRUE(shop.scheduler.is_set_aside(1));
  EXPECT_LE(shop.machines[1].ended, 8);
}

TEST(Scheduler, NoHostIsBlamedForTasksThatFailEverywhere) {
  Workshop shop{{{.claimed = {2}, .fails = true}, {.claimed = {2}, .fails = true}}};
  shop.run(std::vector<Seconds>(100, 1s));
  EXPECT_EQ(shop.machines[0].ended, 50);
}

TEST(Scheduler, RetriesGoElsewhereAndSuspectsAreKeptApart) {
  Scheduler scheduler;
  const WorkerId fast = scheduler.add_worker({8, 0, 1});
  const WorkerId slow = scheduler.add_worker({8, 0, 0.5});
  scheduler.submit({.id = 1, .avoid = {fast}});
  for (const TaskId id : {2, 3, 4}) scheduler.submit({.id = id, .is_suspect = true});
  std::map<TaskId, WorkerId> placed;
  for (const auto& [work, worker] : scheduler.assign({})) placed[work.id] = worker;
  EXPECT_EQ(placed, (std::map<TaskId, WorkerId>{{1, slow}, {2, fast}, {3, slow}}));
}

TEST(Scheduler, EveryTaskEndsOnceAndWithinGrahamsBound) {
  for (std::uint64_t seed = 0; seed < 25; ++seed) {
    Random random{Seed{seed}};
    std::vector<Workshop::Machine> machines(1 + random.below(5));
    double speed = 0;
    for (Workshop::Machine& machine : machines) {
      machine.claimed = {static_cast<std::uint32_t>(1 + random.below(4)), 0,
                         random.between(0.3, 1)};
      machine.true_speed = random.between(0.5, 1);
      speed += machine.claimed.slots * machine.true_speed;
    }
    std::vector<Seconds> lengths(1 + random.below(80));
    Seconds work{};
    for (Seconds& length : lengths) work += 20ms + (length = 1s * random.between(0, 0.5));
    Workshop shop{machines};
    EXPECT_LT(shop.run(lengths), work / speed + 1.5s) << seed;
    EXPECT_EQ(std::set(shop.endings.begin(), shop.endings.end()).size(), lengths.size()) << seed;
  }
}

TEST(Booking, PlacingChangesTheForecastAtOnceAndEndingResetsIt) {
  const directory::Status idle{.cpus = 2, .cpu_available = 1, .idle_cpus = 2};
  placement::Booking booking;
  booking.on_sensed(idle, Instant{1s});
  booking.on_running(3, Instant{1s});
  EXPECT_DOUBLE_EQ(booking.forecast().cpu_available, 0.5);
  EXPECT_EQ(booking.forecast().idle_cpus, 0);

  booking.on_sensed({.cpus = 2, .cpu_available = 0.5}, Instant{2s});
  EXPECT_DOUBLE_EQ(booking.forecast().cpu_available, 0.5);  // Not counted twice.
  booking.on_running(0, Instant{2.1s});
  EXPECT_DOUBLE_EQ(booking.forecast().cpu_available, 1);
  EXPECT_DOUBLE_EQ(booking.forecast().idle_cpus, 2);
}

TEST(Booking, ATaskThatSleptFreesNothing) {
  const directory::Status loaded{.cpus = 2, .cpu_available = 0.4};
  placement::Booking booking;
  booking.on_sensed(loaded, Instant{1s});
  booking.on_running(2, Instant{1s});
  booking.on_sensed(loaded, Instant{2s});
  booking.on_running(0, Instant{2s});
  EXPECT_DOUBLE_EQ(booking.forecast().cpu_available, 0.4);
}

}  // namespace
}  // namespace isobar::test
