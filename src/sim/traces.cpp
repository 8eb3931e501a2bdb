#include "sim/traces.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/statistics.h"
#include "formats/series_file.h"
#include "os/files.h"

namespace isobar::sim {
namespace {

constexpr double taken_at_peak = 0.5;
constexpr double heaviest_load = 0.95;
constexpr Seconds untimed_step = 5min;

Trace trace_of(const formats::NamedSeries& series) {
  Trace trace{.step = untimed_step};
  std::vector<Seconds> gaps;
  for (std::size_t i = 0; i < series.samples.size(); ++i) {
    trace.values.push_back(std::max(0.0, series.samples[i].value));
    if (i > 0) gaps.push_back(series.samples[i].time - series.samples[i - 1].time);
  }
  if (series.has_times && !gaps.empty()) trace.step = std::max<Seconds>(median(gaps), 1s);
  return trace;
}

std::set<Wire> inner_wires(const Platform& platform) {
  std::set<Wire> wires;
  for (HostIndex from = 0; from < platform.hosts.size(); ++from) {
    for (HostIndex to = 0; to < platform.hosts.size(); ++to) {
      const std::optional<Way> way = from == to ? std::nullopt : platform.way({from, to});
      if (!way) continue;
      const bool has_host_wires = way->wires.size() > 1;
      const int ends = has_host_wires ? 1 : 0;
      wires.insert(way->wires.begin() + ends, way->wires.end() - ends);
    }
  }
  return wires;
}

}  // namespace

std::vector<Trace> load_traces(const std::vector<std::string>& files) {
  std::vector<Trace> traces;
  for (const std::string& file : files) {
    const std::string bytes = os::read_file(file, formats::largest_series_file);
    try {
      for (const formats::NamedSeries& series : formats::read_series(bytes).series)
        traces.push_back(trace_of(series));
    } catch (const Error& error) {
      throw error.within(file);
    }
  }
  return traces;
}

void add_traffic(World& world, const std::vector<Trace>& traces, Random& random) {
  if (traces.empty()) return;
  for (const Wire wire : inner_wires(world.platform())) {
    const Trace& trace = traces[random.below(traces.size())];
    const double peak = std::ranges::max(trace.values);
    if (peak == 0) continue;
    world.every(trace.step, [&, wire, peak, next = random.below(trace.values.size())]() mutable {
      world.burden_wire(wire, taken_at_peak * trace.values[next++ % trace.values.size()] / peak);
    });
  }
}

void add_load(World& world, const std::vector<Trace>& traces, Random& random) {
  for (HostIndex host = 0; host < world.platform().hosts.size() && !traces.empty(); ++host) {
    const Trace& trace = traces[random.below(traces.size())];
    world.every(trace.step, [&, host, next = random.below(trace.values.size())]() mutable {
      world.burden_host(host,
                        std::min(heaviest_load, trace.values[next++ % trace.values.size()] / 100));
    });
  }
}

}  // namespace isobar::sim
