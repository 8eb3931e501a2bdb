#include "network/cost.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "network/fair_sharing.h"

namespace isobar::network {
namespace {

constexpr Bytes initial_window{14480};  // Ten segments.

// Real flows do not split a link evenly, which moves a finish either way but mostly later.
constexpr double unfair_gain = 0.04;
constexpr double unfair_loss = 0.15;
constexpr Seconds start_jitter = 5ms;

// In a crowd, flows that end within this fraction of each other are retired in one step.
constexpr double crowd_slack = 0.03;
constexpr std::size_t crowd = 48;

/// The time that a flow loses against one that runs at `rate` from the first instant.
Seconds start_up_time(Bytes size, Bandwidth rate, Seconds round_trip) {
  Seconds lost = 1.5 * round_trip;  // The handshake, and the last byte's way.
  for (Bytes window = initial_window; window < size && window / rate < round_trip;
       window += window) {
    lost += round_trip - window / rate;
    size.count -= window.count;
  }
  return lost;
}

void add_cross_traffic(const Map& map, std::span<const HostTraffic> traffic,
                       std::vector<Demand>& demands) {
  if (demands.empty() || std::ranges::none_of(traffic, [](const HostTraffic& host) {
        return host.sending + host.receiving > Bandwidth{};
      })) {
    return;
  }
  const HostSet all = map.all();
  for (LinkIndex index = 0; index < map.links.size(); ++index) {
    const Link& link = map.links[index];
    const auto cut = link.paths.as_cut(all);
    if (!cut) continue;
    const Bandwidth added = cross_traffic(*cut, traffic) - link.background;
    if (added > link.capacity * link.spread)
      demands.push_back({{index}, added, demands.front().weight});
  }
}

/// One transfer's way through the fluid model.
struct Progress {
  double bits_left = 0;
  Seconds end{};
  Bandwidth first_rate;
  Share share;             // The share that has lasted the longest...
  Seconds share_lasted{};  // ...and for how long.
  std::optional<LinkIndex> current_limit;
  Seconds current_lasted{};

  void advance(const Share& now, Seconds step) {
    if (first_rate == Bandwidth{}) first_rate = now.rate;
    if (now.limit != current_limit) current_lasted = {};
    current_limit = now.limit;
    const Seconds used = std::min(step, Seconds{bits_left / now.rate.bits_per_second});
    bits_left = used < step ? 0 : bits_left - now.rate.bits_per_second * step.count();
    end += used;
    current_lasted += used;
    if (current_lasted < share_lasted) return;
    if (share.limit != now.limit || now.rate < share.rate) share = now;
    share_lasted = current_lasted;
  }
};

/// From `now` up to `until`, during which the links stay as they are.
void run_fluid_model(FairSharing sharing, std::vector<Progress>& flows,
                     std::vector<std::size_t>& active, Seconds now, Seconds until) {
  for (std::size_t flow = 0; flow < flows.size() && now > 0s; ++flow) {
    if (flows[flow].bits_left == 0) sharing.remove(flow);
  }
  while (!active.empty() && now < until) {
    const std::vector<Share>& shares = sharing.solve();
    Seconds step = Seconds::max();
    for (const std::size_t flow : active) {
      step = std::min(step, Seconds{flows[flow].bits_left / shares[flow].rate.bits_per_second});
    }
    step += (now + step) * (active.size() > crowd ? crowd_slack : 1e-9) + 1ns;
    step = std::min(step, until - now + Seconds{1ns});
    now += step;
    std::erase_if(active, [&](std::size_t flow) {
      flows[flow].advance(shares[flow], step);
      if (flows[flow].bits_left > 0) return false;
      sharing.remove(flow);
      return true;
    });
  }
}

void run_flows(const Map& map, const std::vector<Demand>& demands, const Reserved& reserved,
               std::vector<Progress>& flows) {
  std::vector<std::size_t> active(flows.size());
  std::iota(active.begin(), active.end(), 0);
  if (reserved.slots.empty())
    return run_fluid_model({map.links, demands}, flows, active, {}, Seconds::max());
  const Calendar calendar = reserved.calendar(map);
  std::vector<Link> links(map.links.size());
  for (WallTime time = reserved.now; !active.empty(); time = calendar.next_change(time)) {
    for (LinkIndex link = 0; link < links.size(); ++link)
      links[link].capacity = calendar.unreserved(link, time);
    run_fluid_model({links, demands}, flows, active, time - reserved.now,
                    calendar.next_change(time) - reserved.now);
  }
}

}  // namespace

Calendar Reserved::calendar(const Map& map) const {
  Calendar calendar{map};
  for (const auto& [path, slot] : slots) calendar.add(path, slot);
  return calendar;
}

Seconds slow_start_time(Bandwidth rate, Seconds round_trip) {
  return round_trip * std::log2(std::max(1.0, (rate * round_trip).bits() / initial_window.bits()));
}

std::vector<TransferCost> predict(const Map& map, std::span<const Transfer> transfers,
                                  std::span<const HostTraffic> traffic, const Reserved& reserved) {
  const Router router{map};
  std::vector<Demand> demands;
  std::vector<Progress> flows;
  for (const auto& [path, size, ceiling] : transfers) {
    demands.push_back(demand_of(map, router, map.habits, path, ceiling));
    flows.push_back({.bits_left = size.bits()});
    if (demands.back().route.empty()) throw unmapped_path(map, path);
  }
  add_cross_traffic(map, traffic, demands);
  run_flows(map, demands, reserved, flows);

  std::vector<TransferCost> costs;
  for (std::size_t i = 0; i < flows.size(); ++i) {
    const Progress& flow = flows[i];
    const Link& limit = map.links[flow.share.limit.value_or(demands[i].route.front())];
    const bool shared = flow.share.rate < limit.capacity * 0.99;
    const Seconds start_up =
        start_up_time(transfers[i].size, flow.first_rate, map.round_trip(transfers[i].path));
    costs.push_back({
        .duration = flow.end + start_up,
        .low = flow.end / (1 + limit.spread + (shared ? unfair_gain : 0)) + start_up / 2,
        .high = flow.end * (1 + limit.spread + (shared ? unfair_loss : 0)) + start_up * 2 +
                start_jitter,
        .limit = flow.share.limit,
        .shares_limit = shared,
    });
  }
  return costs;
}

TransferCost last_to_finish(std::span<const TransferCost> costs) {
  TransferCost last = std::ranges::max(costs, {}, &TransferCost::duration);
  last.low = std::ranges::max(costs, {}, &TransferCost::low).low;
  last.high = std::ranges::max(costs, {}, &TransferCost::high).high;
  return last;
}

}  // namespace isobar::network
