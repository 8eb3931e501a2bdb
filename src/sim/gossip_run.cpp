#include "sim/gossip_run.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "gossip/vitals.h"
#include "sim/gossip_grid.h"

namespace isobar::sim {
namespace {

using directory::HostRecord;

constexpr Bytes one_packet{1448};
constexpr Seconds time_to_give_up = 1s;  // On a connection that gets no answer.
constexpr Seconds longest_backlog = 10s;
constexpr double curve_points = 250;
constexpr std::size_t entries_per_point = 1'000'000;
constexpr std::size_t least_observers = 200;

/// A step that is out of tune with the refresh, so that the points fall evenly on its cycle.
Seconds curve_step(const GossipScenario& scenario) {
  constexpr double golden = 0.381966;
  const double refreshes = scenario.duration / curve_points / scenario.settings.refresh;
  return scenario.settings.refresh * (refreshes > golden
                                          ? std::floor(refreshes) + golden
                                          : 1 / (std::floor(1 / refreshes) + golden));
}

/// Sites are numbered in order, as a survey's map would have them.
gossip::Places places_of(const Platform& platform) {
  std::map<std::string, std::size_t> numbers;
  for (const Machine& host : platform.hosts) numbers.try_emplace(host.site, numbers.size());
  const std::size_t width = fmt::formatted_size("{:o}", numbers.size());
  gossip::Places places;
  for (const Machine& host : platform.hosts)
    places[host.name] = fmt::format("0{:0{}o}", numbers[host.site], width);
  return places;
}

std::string root_for(const Platform& platform, const std::string& wanted) {
  if (wanted.empty()) {
    std::map<std::string, std::size_t> sizes;
    for (const Machine& host : platform.hosts) ++sizes[host.site];
    return std::ranges::max(platform.hosts, {},
                            [&](const Machine& host) { return sizes[host.site]; })
        .name;
  }
  if (std::ranges::count(platform.hosts, wanted, &Machine::name) > 0) return wanted;
  throw Error{ErrorCode::bad_input, fmt::format("no simulated host is named {}", quoted(wanted)),
              fmt::format("choose a root such as {}", platform.hosts.front().name)};
}

class GossipSimulation {
 public:
  GossipSimulation(const Platform& platform, const GossipScenario& scenario, Seed seed)
      : platform_{platform},
        scenario_{scenario},
        settings_{scenario.settings},
        random_{{~seed.value}},
        grid_{std::bind_front(&GossipSimulation::carry, this)},
        start_{grid_.now()},
        settled_{std::make_shared<gossip::Roster>(), settings_.expiry},
        free_at_(platform.capacities.size()),
        is_running_(platform.hosts.size(), 1) {
    result_.root = settings_.root = root_for(platform, settings_.root);
    result_.hosts.resize(platform.hosts.size());
    settle_grid();
    for (HostIndex host = 0; host < settled_.size(); ++host)
      grid_.start(host, {settled_, host, start_, next_seed(), settings_});
  }

  GossipResult run(const std::function<void(Seconds)>& on_progress) {
    Seconds fail_at = scenario_.failing > 0 ? scenario_.fail_at : Seconds::max();
    Seconds return_at = Seconds::max();
    const Seconds step = curve_step(scenario_);
    for (Seconds time{}; time <= scenario_.duration; time += step) {
      if (fail_at <= time) {
        grid_.run_until(start_ + fail_at);
        fail();
        if (scenario_.downtime) return_at = fail_at + *scenario_.downtime;
        fail_at = Seconds::max();
      }
      if (return_at <= time) {
        grid_.run_until(start_ + std::exchange(return_at, Seconds::max()));
        bring_back();
      }
      grid_.run_until(start_ + time);
      result_.curve.push_back(observe(time));
      if (on_progress) on_progress(time);
    }
    grid_.run_until(start_ + scenario_.duration);
    return std::move(result_);
  }

 private:
  Seed next_seed() { return {random_.below(SIZE_MAX)}; }

  /// What every host knows once a grid has formed, which includes the round trip to each watcher.
  void settle_grid() {
    std::vector<HostRecord> records;
    gossip::Roster& roster = settled_.roster();
    roster.set_places(std::make_shared<gossip::Places>(places_of(platform_)));
    for (const Machine& machine : platform_.hosts) {
      HostRecord& record =
          records.emplace_back(HostRecord{.name = machine.name, .site = machine.site});
      for (char& byte : record.id.digest) byte = static_cast<char>(random_.below(256));
      settled_.add(record.id);
      roster.describe(grid_.add(record.id), record);
    }
    const std::span<const gossip::Member> ring = roster.by_place();
    for (std::size_t i = 0; i < ring.size() && ring.size() > 1; ++i) {
      const auto way = platform_.way({ring[i].index, ring[(i + 1) % ring.size()].index});
      records[ring[i].index].round_trip = 1ms + 2 * way.value_or(Way{}).delay;
    }
    for (HostIndex host = 0; host < records.size(); ++host) {
      settled_.put(host, gossip::RecordRef{std::make_shared<HostRecord>(records[host])},
                   gossip::Detail::whole, host);
      settled_[host].written = start_ - 2 * settings_.expiry;
    }
  }

  /// Each wire sends one message after another. Those of one packet slip in between.
  GossipGrid::Fate carry(network::Path path, const gossip::Message& message) {
    const std::size_t items = message.news.size() + message.doubts.size() + message.vouches.size();
    const Bytes size{scenario_.header.count + items * scenario_.resource.count};
    ++result_.messages;
    result_.hosts[path.from].sent += size;
    if (is_running_[path.to] == 0) return {time_to_give_up, true};
    const Instant now = grid_.now();
    const bool queues = size > one_packet;
    const std::optional<Way> way = platform_.way(path);
    const auto is_swamped = [&](Wire wire) { return free_at_[wire] > now + longest_backlog; };
    if (!way || (queues && std::ranges::any_of(way->wires, is_swamped))) {
      ++result_.undelivered;
      return {time_to_give_up, true};
    }
    Instant through = now;
    for (const Wire wire : way->wires) {
      const Seconds busy = size / platform_.capacities[wire];
      if (queues) free_at_[wire] = std::max(free_at_[wire], now) + busy;
      through = std::max(through, queues ? free_at_[wire] : now + busy);
    }
    result_.hosts[path.to].received += size;
    return {through - now + way->delay};
  }

  void fail() {
    std::vector<HostIndex> order = random_.shuffled(HostSet::first(settled_.size()).list());
    if (scenario_.fails_busiest) {
      std::ranges::stable_sort(order, std::greater{},
                               [&](HostIndex host) { return result_.hosts[host].sent; });
    }
    const auto count = static_cast<std::size_t>(std::lround(scenario_.failing * order.size()));
    order.resize(std::min(count, order.size() - 1));
    for (const HostIndex host : order) {
      failed_.emplace_back(host, grid_.node(host)->self());
      grid_.stop(host);
      is_running_[host] = 0;
    }
  }

  /// As an agent starts from its store.
  void bring_back() {
    std::ranges::fill(is_running_, 1);
    for (auto& [host, record] : failed_) {
      gossip::View known{settled_};
      ++record.incarnation;
      known.put(host, gossip::RecordRef{std::make_shared<HostRecord>(record)},
                gossip::Detail::whole, host);
      gossip::Node node{std::move(known), host, grid_.now(), next_seed(), settings_};
      for (const HostIndex other : random_.sample(HostSet::first(settled_.size()).list(), 3))
        node.greet(settled_[other].record->id);
      grid_.start(host, std::move(node));
    }
  }

  /// In a large grid the hosts take turns to be asked.
  Knowledge observe(Seconds time) {
    const std::size_t count = settled_.size();
    Knowledge point{.time = time, .running = count - std::ranges::count(is_running_, 0)};
    const std::size_t stride = std::max<std::size_t>(
        1, point.running / std::max(least_observers, entries_per_point / count));
    std::vector<double> rates;
    for (HostIndex host = 0, turn = result_.curve.size(); host < count; ++host) {
      if (is_running_[host] == 0 || turn++ % stride != 0) continue;
      const gossip::View& view = grid_.node(host)->view();
      double known = 1 - view.freshness(host, grid_.now());  // A host always knows itself.
      for (HostIndex other = 0; other < count; ++other)
        known += is_running_[other] * view.freshness(other, grid_.now());
      rates.push_back(known / static_cast<double>(point.running));
      if (time < scenario_.warm_up) continue;
      result_.hosts[host].rate_sum += rates.back();
      ++result_.hosts[host].rates;
    }
    const gossip::GridRates grid = gossip::grid_rates(rates);
    point.mean = grid.mean;
    point.deviation = grid.deviation;
    point.least = std::ranges::min(rates);
    point.most = std::ranges::max(rates);
    return point;
  }

  const Platform& platform_;
  const GossipScenario& scenario_;
  gossip::Settings settings_;
  Random random_;
  GossipGrid grid_;
  Instant start_;
  gossip::View settled_;
  std::vector<Instant> free_at_;  // By wire.
  std::vector<std::uint8_t> is_running_;
  std::vector<std::pair<HostIndex, HostRecord>> failed_;
  GossipResult result_;
};

}  // namespace

GossipResult run_gossip(const Platform& platform, const GossipScenario& scenario, Seed seed,
                        const std::function<void(Seconds)>& on_progress) {
  return GossipSimulation{platform, scenario, seed}.run(on_progress);
}

std::optional<double> mean_of(const std::vector<Knowledge>& curve, double Knowledge::* figure,
                              Seconds from, Seconds until) {
  double total = 0;
  double count = 0;
  for (const Knowledge& point : curve) {
    if (point.time < from || point.time >= until) continue;
    total += point.*figure;
    ++count;
  }
  return count > 0 ? std::optional{total / count} : std::nullopt;
}

}  // namespace isobar::sim
