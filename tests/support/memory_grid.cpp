#include "support/memory_grid.h"

#include <algorithm>

namespace isobar::test {

using directory::State;
using gossip::Node;

MemoryGrid::MemoryGrid(Seed seed, const std::vector<std::string>& names, gossip::Settings settings)
    : settings_{std::move(settings)}, random_{seed} {
  for (const std::string& name : names) {
    Machine& machine = machines_[name];
    machine.record = {.name = name};
    for (char& byte : machine.record.id.digest) byte = static_cast<char>(random_.below(256));
    names_[machine.record.id] = name;
    if (const auto& founder = machines_.at(names.front()).node) {
      for (const directory::Host& host : founder->hosts(now_))
        machine.stored[host.record->id] = host;
    }
    start(machine);
    run_for(Seconds{random_.between(0, 0.05)});
  }
}

void MemoryGrid::start(Machine& machine) {
  Node& node =
      machine.node.emplace(machine.record, now_, Seed{random_.below(1'000'000)}, settings_);
  for (const auto& [id, host] : machine.stored) node.remember(host, now_);
  settle(machine);
}

void MemoryGrid::at(Instant time, const std::string& name, std::function<void(Node&)> event) {
  events_.emplace(time, std::pair{name, std::move(event)});
}

void MemoryGrid::settle(Machine& machine) {
  if (!machine.node) return;
  for (const directory::Host& host : machine.node->poll_changes(now_)) {
    machine.stored[host.record->id] = host;
    if (host.state == State::dead) ++deaths_declared_;
  }
  const std::string& from = machine.record.name;
  for (gossip::Outgoing& outgoing : machine.node->poll_outgoing(now_)) {
    const std::string& to = names_.at(outgoing.to);
    machine.contacted.insert(outgoing.to);
    const bool is_blocked = cut_off_.contains(from) != cut_off_.contains(to) ||
                            !machines_.at(to).node ||
                            (severed_.contains(from) && severed_.contains(to));
    records_sent_ += std::ranges::count_if(outgoing.message.news, [](const gossip::News& news) {
      return news.detail != gossip::Detail::renewal;
    });
    if (is_blocked || random_.between(0, 1) < break_chance) {
      at(now_ + Seconds{random_.between(0.01, 1)}, from,
         [this, peer = outgoing.to](Node& sender) { sender.on_link_lost(peer, now_); });
      continue;
    }
    Instant& arrival = last_arrival_[{from, to}];
    arrival = std::max(arrival, now_ + Seconds{random_.between(0.0001, longest_delay.count())});
    at(arrival, to,
       [this, id = machine.record.id, message = std::move(outgoing.message)](Node& receiver) {
         receiver.on_message(id, message, now_);
       });
  }
}

void MemoryGrid::run_for(Seconds time) {
  for (const Instant end = now_ + time; now_ < end;) {
    Instant next = events_.empty() ? end : std::min(end, events_.begin()->first);
    for (const auto& [name, machine] : machines_) {
      if (machine.node) next = std::min(next, std::max(machine.node->deadline(), machine.wakes_at));
    }
    now_ = std::max(now_, next);
    for (auto& [name, machine] : machines_) {
      if (!machine.node || now_ < std::max(machine.node->deadline(), machine.wakes_at)) continue;
      machine.node->on_timeout(now_);
      settle(machine);
    }
    while (!events_.empty() && events_.begin()->first <= now_) {
      auto [name, event] = std::move(events_.extract(events_.begin()).mapped());
      Machine& machine = machines_.at(name);
      if (now_ < machine.wakes_at) {
        at(machine.wakes_at, name, std::move(event));
      } else if (machine.node) {
        event(*machine.node);
        settle(machine);
      }
    }
  }
}

void MemoryGrid::crash(const std::string& name) { machines_.at(name).node.reset(); }

void MemoryGrid::leave(const std::string& name) {
  at(now_, name, [this](Node& node) { node.leave(now_); });
  run_for(1ms);
  crash(name);
}

void MemoryGrid::restart(const std::string& name) {
  Machine& machine = machines_.at(name);
  ++machine.record.incarnation;
  start(machine);
}

void MemoryGrid::act(const std::string& name, const std::function<void(Node&, Instant)>& action) {
  at(now_, name, [this, action](Node& node) { action(node, now_); });
}

void MemoryGrid::set_status(const std::string& name, const directory::Status& status) {
  act(name, [status](Node& node, Instant now) { node.on_status(status, now); });
}

const Node& MemoryGrid::node(const std::string& name) const {
  const std::optional<Node>& node = machines_.at(name).node;
  if (!node) throw std::logic_error{name + " is not running"};
  return *node;
}

double MemoryGrid::information_rate() const {
  double total = 0;
  for (const auto& [name, machine] : machines_) total += node(name).view().information_rate(now_);
  return total / static_cast<double>(machines_.size());
}

std::optional<directory::Host> MemoryGrid::view(const std::string& observer,
                                                const std::string& subject) const {
  const std::optional<Node>& node = machines_.at(observer).node;
  return node ? node->find(machines_.at(subject).record.id, now_) : std::nullopt;
}

bool MemoryGrid::all_see(const std::string& subject, State state) const {
  return std::ranges::all_of(machines_, [&](const auto& entry) {
    const auto seen = view(entry.first, subject);
    return entry.first == subject || !entry.second.node || (seen && seen->state == state);
  });
}

bool MemoryGrid::is_whole() const {
  return std::ranges::all_of(machines_,
                             [&](const auto& entry) { return all_see(entry.first, State::alive); });
}

std::size_t MemoryGrid::take_widest_fan_out() {
  std::size_t widest = 0;
  for (auto& [name, machine] : machines_) {
    widest = std::max(widest, machine.contacted.size());
    machine.contacted.clear();
  }
  return widest;
}

}  // namespace isobar::test
