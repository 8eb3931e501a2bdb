#include "support/memory_grid.h"

#include <algorithm>

namespace isobar::test {

using directory::State;
using gossip::Membership;

MemoryGrid::MemoryGrid(Seed seed, const std::vector<std::string>& names) : random_{seed} {
  for (const std::string& name : names) {
    Node& node = nodes_[name];
    node.record = {.id = HostId::from_bytes(std::to_string(random_.below(1'000'000'000))),
                   .name = name};
    names_[node.record.id] = name;
    if (const auto& founder = nodes_.at(names.front()).membership) {
      for (const directory::Host& host : founder->hosts(now_)) node.stored[host.record->id] = host;
    }
    start(node);
    run_for(Seconds{random_.between(0, 0.05)});
  }
}

void MemoryGrid::start(Node& node) {
  Membership& membership =
      node.membership.emplace(node.record, now_, Seed{random_.below(1'000'000)});
  for (const auto& [id, host] : node.stored) membership.remember(host, now_);
  settle(node);
}

void MemoryGrid::at(Instant time, const std::string& name, std::function<void(Membership&)> event) {
  events_.emplace(time, std::pair{name, std::move(event)});
}

void MemoryGrid::settle(Node& node) {
  if (!node.membership) return;
  for (const directory::Host& host : node.membership->poll_changes(now_)) {
    node.stored[host.record->id] = host;
    if (host.state == State::dead) ++deaths_declared_;
  }
  const std::string& from = node.record.name;
  for (gossip::Outgoing& outgoing : node.membership->poll_outgoing(now_)) {
    const std::string& to = names_.at(outgoing.to);
    node.contacted.insert(outgoing.to);
    const bool is_blocked =
        cut_off_.contains(from) != cut_off_.contains(to) || !nodes_.at(to).membership;
    if (is_blocked || random_.between(0, 1) < break_chance) {
      at(now_ + Seconds{random_.between(0.01, 1)}, from,
         [this, peer = outgoing.to](Membership& sender) { sender.on_link_lost(peer, now_); });
      continue;
    }
    Instant& arrival = last_arrival_[{from, to}];
    arrival = std::max(arrival, now_ + Seconds{random_.between(0.0001, 0.02)});
    at(arrival, to,
       [this, id = node.record.id, message = std::move(outgoing.message)](Membership& receiver) {
         receiver.on_message(id, message, now_);
       });
  }
}

void MemoryGrid::run_for(Seconds time) {
  for (const Instant end = now_ + time; now_ < end;) {
    Instant next = events_.empty() ? end : std::min(end, events_.begin()->first);
    for (const auto& [name, node] : nodes_) {
      if (node.membership)
        next = std::min(next, std::max(node.membership->deadline(), node.wakes_at));
    }
    now_ = std::max(now_, next);
    for (auto& [name, node] : nodes_) {
      if (!node.membership || now_ < std::max(node.membership->deadline(), node.wakes_at)) continue;
      node.membership->on_timeout(now_);
      settle(node);
    }
    while (!events_.empty() && events_.begin()->first <= now_) {
      auto [name, event] = std::move(events_.extract(events_.begin()).mapped());
      Node& node = nodes_.at(name);
      if (now_ < node.wakes_at) {
        at(node.wakes_at, name, std::move(event));
      } else if (node.membership) {
        event(*node.membership);
        settle(node);
      }
    }
  }
}

void MemoryGrid::crash(const std::string& name) { nodes_.at(name).membership.reset(); }

void MemoryGrid::leave(const std::string& name) {
  at(now_, name, [this](Membership& membership) { membership.leave(now_); });
  run_for(1ms);
  crash(name);
}

void MemoryGrid::restart(const std::string& name) {
  Node& node = nodes_.at(name);
  ++node.record.incarnation;
  start(node);
}

void MemoryGrid::set_status(const std::string& name, const directory::Status& status) {
  at(now_, name, [this, status](Membership& membership) { membership.on_status(status, now_); });
}

std::optional<directory::Host> MemoryGrid::view(const std::string& observer,
                                                const std::string& subject) const {
  const std::optional<Membership>& membership = nodes_.at(observer).membership;
  return membership ? membership->find(nodes_.at(subject).record.id, now_) : std::nullopt;
}

bool MemoryGrid::all_see(const std::string& subject, State state) const {
  return std::ranges::all_of(nodes_, [&](const auto& entry) {
    const auto seen = view(entry.first, subject);
    return entry.first == subject || !entry.second.membership || (seen && seen->state == state);
  });
}

bool MemoryGrid::is_whole() const {
  return std::ranges::all_of(nodes_,
                             [&](const auto& entry) { return all_see(entry.first, State::alive); });
}

std::size_t MemoryGrid::take_widest_fan_out() {
  std::size_t widest = 0;
  for (auto& [name, node] : nodes_) {
    widest = std::max(widest, node.contacted.size());
    node.contacted.clear();
  }
  return widest;
}

}  // namespace isobar::test
