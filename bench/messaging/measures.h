#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <functional>
#include <string_view>
#include <thread>
#include <vector>

#include <sched.h>
#include <sys/resource.h>

// The same measurements for every contender. Rank 0 prints them as JSON.
namespace isobar::bench {

using Body = std::vector<char>;

struct Contender {
  std::size_t rank = 0;
  std::function<void(const Body&)> send;  ///< Between ranks 0 and 1.
  std::function<void(Body&)> receive;
  std::function<void()> barrier;
  std::function<void(Body&)> broadcast;
};

/// The median time of one step, over that many batches after one to warm up.
template <class Batch>
double median_time(int batches, int steps, Batch batch) {
  std::vector<double> times;
  for (int i = 0; i <= batches; ++i) {
    const auto start = std::chrono::steady_clock::now();
    batch(steps);
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    if (i > 0) times.push_back(time.count() / steps);
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

inline void pin_to_core(std::size_t core) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(core, &cores);
  ::sched_setaffinity(0, sizeof cores, &cores);
}

inline void measure_pair(const Contender& own) {
  Body small(8);
  Body large(1 << 20, 'x');
  const bool leads = own.rank == 0;
  const double round_trip = median_time(5, 2000, [&](int steps) {
    for (int i = 0; i < steps; ++i) {
      if (!leads) own.receive(small);
      own.send(small);
      if (leads) own.receive(small);
    }
  });
  const double transfer = median_time(5, 100, [&](int steps) {
    for (int i = 0; i < steps; ++i) leads ? own.send(large) : own.receive(large);
    leads ? own.receive(small) : own.send(small);
  });
  // 256 MiB for a receiver that is in no hurry.
  Body piece(16 << 10, 'x');
  if (!leads) std::this_thread::sleep_for(std::chrono::milliseconds{200});
  for (int i = 0; i < 16 << 10; ++i) leads ? own.send(piece) : own.receive(piece);
  leads ? own.receive(small) : own.send(small);
  if (!leads) return;
  rusage usage{};
  ::getrusage(RUSAGE_SELF, &usage);
  std::printf("{\"round_trip_us\": %f, \"mib_per_s\": %f, \"senders_peak_mib\": %ld}\n",
              round_trip * 1e6, 1 / transfer, usage.ru_maxrss / 1024);
}

inline void measure_broadcast(const Contender& own) {
  Body body(4'000'000, 'x');
  const double time = median_time(3, 1, [&](int) {
    own.broadcast(body);
    own.barrier();
  });
  if (own.rank == 0) std::printf("{\"broadcast_s\": %f}\n", time);
}

inline void measure(std::string_view what, const Contender& own) {
  if (what == "broadcast") return measure_broadcast(own);
  pin_to_core(own.rank);
  measure_pair(own);
}

}  // namespace isobar::bench
