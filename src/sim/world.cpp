#include "sim/world.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include <fmt/format.h>
#include <simgrid/s4u/Comm.hpp>
#include <simgrid/s4u/Engine.hpp>
#include <simgrid/s4u/Exec.hpp>
#include <simgrid/s4u/Host.hpp>
#include <xbt/config.hpp>

#include "base/error.h"
#include "base/host_list.h"

namespace isobar::sim {
namespace {

namespace s4u = simgrid::s4u;
using simgrid::kernel::resource::Action;

Error simgrid_refusal(const std::exception& fault) {
  const std::string_view cause = fault.what();
  return {ErrorCode::bad_input, fmt::format("SimGrid says: {}", cause.substr(0, cause.find('\n'))),
          "correct that, as SimGrid's manual describes"};
}

s4u::Engine& start_engine(const std::vector<std::string>& settings) {
  std::vector<std::string> words{"isobar-sim", "--log=no_loc", "--log=root.thres:error",
                                 "--log=root.fmt:%m%n"};
  for (const std::string& setting : settings) words.push_back("--cfg=" + setting);
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  auto count = static_cast<int>(words.size());
  pointers.push_back(nullptr);
  return *s4u::Engine::get_instance(&count, pointers.data());
}

std::vector<s4u::Link*> build_in_simgrid(const Platform& platform) {
  s4u::NetZone* const zone = s4u::create_full_zone("platform");
  std::vector<s4u::Host*> hosts;
  for (const Machine& machine : platform.hosts) {
    hosts.push_back(zone->create_host(machine.name, machine.flops)
                        ->set_core_count(static_cast<int>(machine.cores))
                        ->seal());
  }
  std::vector<s4u::Link*> links;
  for (const Bandwidth capacity : platform.capacities) {
    links.push_back(
        zone->create_link(fmt::format("wire {}", links.size()), capacity.bits_per_second / 8)
            ->set_latency(platform.topology->delay(links.size()).count())
            ->seal());
  }
  for (HostIndex from = 0; from < hosts.size(); ++from) {
    for (HostIndex to = 0; to < hosts.size(); ++to) {
      const std::optional<Way> way = from == to ? std::nullopt : platform.way({from, to});
      if (!way) continue;
      std::vector<s4u::LinkInRoute> route;
      for (const Wire wire : way->wires) route.emplace_back(links[wire]);
      zone->add_route(hosts[from]->get_netpoint(), hosts[to]->get_netpoint(), nullptr, nullptr,
                      route, false);
    }
  }
  zone->seal();
  return links;
}

Machine machine_of(const s4u::Host& host) {
  const char* const site = host.get_property("site");
  return {host.get_name(), site != nullptr ? site : host.get_englobing_zone()->get_name(),
          host.get_speed(), static_cast<std::uint32_t>(host.get_core_count())};
}

/// What SimGrid's solver holds for it. Only there can a flow between bare hosts be paced.
Action& action_of(const s4u::Activity& activity) {
  for (auto* model : s4u::Engine::get_instance()->get_all_models()) {
    auto& actions = *model->get_started_action_set();
    const auto found = std::find_if(actions.rbegin(), actions.rend(), [&](const Action& action) {
      return action.get_activity() == activity.get_impl();
    });
    if (found != actions.rend()) return *found;
  }
  throw Error{ErrorCode::unreachable, "a host or link of the platform is switched off",
              "use a platform with no state profiles"};
}

}  // namespace

Platform load_into_simgrid(const std::string& file, const PlatformChoice& choice, Random& random) {
  std::vector<s4u::Host*> all;
  try {
    const s4u::Engine& engine = start_engine(choice.simgrid_settings);
    engine.load_platform(file);
    engine.seal_platform();
    all = engine.get_all_hosts();
  } catch (const std::exception& fault) {
    throw simgrid_refusal(fault);
  }
  std::vector<Machine> machines;
  for (const HostIndex host : choose_hosts(all.size(), choice, random))
    machines.push_back(machine_of(*all[host]));
  std::ranges::sort(machines, [](const Machine& a, const Machine& b) {
    return a.site == b.site ? natural_less(a.name, b.name) : a.site < b.site;
  });

  Platform platform{.hosts = std::move(machines)};
  std::vector<const s4u::Host*> hosts;
  for (const Machine& machine : platform.hosts) hosts.push_back(s4u::Host::by_name(machine.name));
  std::unordered_map<const s4u::Link*, Wire> wires;
  for (const s4u::Link* link : s4u::Engine::get_instance()->get_all_links()) {
    wires[link] = platform.capacities.size();
    platform.capacities.push_back({8 * link->get_bandwidth()});
  }
  platform.way = [hosts, wires](network::Path path) -> std::optional<Way> {
    std::vector<s4u::Link*> links;
    double latency = 0;
    try {
      hosts[path.from]->route_to(hosts[path.to], links, &latency);
    } catch (const std::exception&) {
      return std::nullopt;
    }
    if (links.empty() && latency == 0) return std::nullopt;
    Way way{.delay = Seconds{latency}};
    for (const s4u::Link* link : links) way.wires.push_back(wires.at(link));
    return way;
  };
  return platform;
}

struct World::Innards {
  struct Running {
    s4u::ActivityPtr activity;
    Ended ended;
    Bytes size;
    std::optional<HostIndex> computer;
  };
  struct Timer {
    Instant next;
    Seconds period;
    std::function<void()> tick;
  };

  const Platform& platform;
  std::vector<s4u::Host*> hosts;
  std::vector<s4u::Link*> links;
  std::map<Activity, Running> running;
  std::unordered_map<const s4u::Activity*, Activity> numbers;
  std::vector<s4u::ActivityPtr> retired;  // SimGrid looks at them once more, in its next step.
  std::vector<Timer> timers;
  std::map<HostIndex, double> burdens;
  Activity last = 0;

  void slow_down(const s4u::Activity& computation, HostIndex host) {
    const double flops = platform.hosts[host].flops * (1 - burdens[host]);
    Action& action = action_of(computation);
    action.set_user_bound(flops);
    action.set_bound(flops);
  }

  Activity keep(Running started) {
    numbers[started.activity.get()] = ++last;
    running[last] = std::move(started);
    return last;
  }

  Ended retire(Activity number) {
    Running ended = std::move(running.extract(number).mapped());
    numbers.erase(ended.activity.get());
    retired.push_back(ended.activity);
    return std::move(ended.ended);
  }
};

World::World(const Platform& platform, const std::vector<std::string>& simgrid_settings)
    : state_{new Innards{platform}} {
  try {
    state_->links = platform.topology ? (start_engine(simgrid_settings), build_in_simgrid(platform))
                                      : s4u::Engine::get_instance()->get_all_links();
    s4u::Engine::get_instance()->seal_platform();
  } catch (const std::exception& fault) {
    throw simgrid_refusal(fault);
  }
  for (const Machine& machine : platform.hosts)
    state_->hosts.push_back(s4u::Host::by_name(machine.name));
  s4u::Activity::on_completion_cb([state = state_.get()](const s4u::Activity& activity) {
    const auto found = state->numbers.find(&activity);
    if (found == state->numbers.end()) return;
    if (const Ended ended = state->retire(found->second))
      ended(activity.get_state() == s4u::Activity::State::FINISHED);
  });
}

// SimGrid's engine outlives this, and still points into it.
World::~World() { [[maybe_unused]] static const Innards* const kept = state_.release(); }

const Platform& World::platform() const { return state_->platform; }
Instant World::now() const { return Instant{Seconds{s4u::Engine::get_clock()}}; }
bool World::is_on(HostIndex host) const { return state_->hosts[host]->is_on(); }

World::Activity World::send(network::Path path, Bytes size, Ended ended) {
  return state_->keep(
      {s4u::Comm::sendto_async(state_->hosts[path.from], state_->hosts[path.to], size.count),
       std::move(ended), size});
}

World::Activity World::compute(HostIndex host, double flops, Ended ended) {
  const s4u::ExecPtr exec =
      s4u::Exec::init()->set_flops_amount(flops)->set_host(state_->hosts[host]);
  exec->vetoable_start();
  if (state_->burdens.contains(host)) state_->slow_down(*exec, host);
  return state_->keep({exec, std::move(ended), {}, host});
}

void World::cancel(Activity activity) {
  if (!state_->running.contains(activity)) return;
  state_->retire(activity);
  state_->retired.back()->cancel();
}

std::optional<World::Stream> World::inspect(Activity stream) const {
  const auto found = state_->running.find(stream);
  if (found == state_->running.end()) return std::nullopt;
  Action& action = action_of(*found->second.activity);
  constexpr double nearly = 0.9;  // The model discounts rates.
  return Stream{
      .sent = {found->second.size.count - static_cast<std::uint64_t>(action.get_remains())},
      .is_held_by_window = action.get_bound() < action.get_user_bound() &&
                           action.get_rate() > nearly * action.get_bound()};
}

void World::pace(Activity stream, Bandwidth rate) {
  Action& action = action_of(*state_->running.at(stream).activity);
  const double discount = simgrid::config::get_value<double>("network/bandwidth-factor");
  const double bound = rate.bits_per_second / 8 / discount;
  if (action.get_user_bound() < 0 || bound < action.get_user_bound()) action.set_user_bound(bound);
  if (action.get_bound() < 0 || bound < action.get_bound()) action.set_bound(bound);
}

void World::burden_wire(Wire wire, double taken) {
  state_->links[wire]->set_bandwidth(platform().capacities[wire].bits_per_second / 8 * (1 - taken));
}

void World::burden_host(HostIndex host, double taken) {
  state_->burdens[host] = taken;
  for (const auto& [number, running] : state_->running) {
    if (running.computer == host) state_->slow_down(*running.activity, host);
  }
}

double World::availability(HostIndex host) const {
  const auto burden = state_->burdens.find(host);
  return std::min(state_->hosts[host]->get_available_speed(),
                  burden == state_->burdens.end() ? 1 : 1 - burden->second);
}

void World::every(Seconds period, std::function<void()> tick) {
  tick();
  state_->timers.push_back({now() + period, period, std::move(tick)});
}

void World::run_for(Seconds time) {
  constexpr Seconds precision = 10us;  // SimGrid may take a nearer time for the present.
  const Instant end = now() + time;
  do {
    Instant next = end;
    for (const Innards::Timer& timer : state_->timers) next = std::min(next, timer.next);
    const auto cancelled = std::exchange(state_->retired, {});
    s4u::Engine::get_instance()->run_until(
        std::max(next, now() + precision).time_since_epoch().count());
    for (Innards::Timer& timer : state_->timers) {
      if (timer.next > now() + precision) continue;
      timer.next += timer.period;
      timer.tick();
    }
  } while (now() + precision < end);
}

void World::run_to_end() {
  constexpr double growth = 1.25;
  constexpr Seconds longest_step = 24h * 365;
  for (Seconds step = 1s; !state_->running.empty(); step *= growth) {
    if (step > longest_step) {
      throw Error{ErrorCode::bad_input, "a transfer or a task would take years on this platform",
                  "check the units of its speeds"};
    }
    run_for(step);
  }
}

}  // namespace isobar::sim
