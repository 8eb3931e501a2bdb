#include "sim/gossip_grid.h"

#include <algorithm>

namespace isobar::sim {

HostIndex GossipGrid::add(const HostId& id) {
  hosts_.push_back({id});
  return indexes_[id] = static_cast<HostIndex>(hosts_.size() - 1);
}

void GossipGrid::start(HostIndex host, gossip::Node node) {
  hosts_[host].node = std::make_unique<gossip::Node>(std::move(node));
  hosts_[host].timer = Instant::max();
  settle(host);
}

void GossipGrid::act(HostIndex host, const Deed& deed) {
  if (!hosts_[host].node) return;
  deed(*hosts_[host].node, now_);
  settle(host);
}

void GossipGrid::schedule(Event event) {
  event.turn = ++turns_;
  events_.push(event);
}

void GossipGrid::run_until(Instant end) {
  while (!events_.empty() && events_.top().time <= end) {
    Event event = events_.top();
    events_.pop();
    now_ = event.time;
    Resident& resident = hosts_[event.host];
    if (event.kind == Kind::timer && event.time != resident.timer) continue;
    if (now_ < resident.wakes_at) {
      event.time = resident.wakes_at;
      if (event.kind == Kind::timer) resident.timer = event.time;
      schedule(event);
    } else {
      handle(event);
    }
  }
  now_ = end;
}

void GossipGrid::handle(const Event& event) {
  gossip::Node* const node = hosts_[event.host].node.get();
  if (event.kind == Kind::message) {
    Parcel parcel = std::move(parcels_[event.parcel]);
    free_parcels_.push_back(event.parcel);
    if (node == nullptr)
      return schedule({.time = now_, .host = event.peer, .peer = event.host, .kind = Kind::loss});
    parcel.message.transit = now_ - parcel.sent;
    node->on_message(hosts_[event.peer].id, parcel.message, now_);
  } else if (node == nullptr) {
    return;
  } else if (event.kind == Kind::loss) {
    node->on_link_lost(hosts_[event.peer].id, now_);
  } else {
    hosts_[event.host].timer = Instant::max();
    if (now_ >= node->deadline()) node->on_timeout(now_);
  }
  settle(event.host);
}

void GossipGrid::settle(HostIndex host) {
  Resident& resident = hosts_[host];
  for (const directory::Host& changed : resident.node->poll_changes(now_)) {
    if (on_change) on_change(host, changed);
  }
  for (gossip::Outgoing& outgoing : resident.node->poll_outgoing(now_))
    send({host, indexes_.at(outgoing.to)}, std::move(outgoing.message));
  // A deadline that has moved later is found out when the earlier timer fires.
  const Instant deadline = std::max(now_, resident.node->deadline());
  if (deadline >= resident.timer) return;
  resident.timer = deadline;
  schedule({.time = deadline, .host = host});
}

void GossipGrid::send(network::Path path, gossip::Message message) {
  const Fate fate = carry_(path, message);
  Instant arrival = now_ + fate.after;
  if (fate.is_lost)
    return schedule({.time = arrival, .host = path.from, .peer = path.to, .kind = Kind::loss});
  // A connection keeps its messages in order.
  auto& arrivals = hosts_[path.from].arrivals;
  std::erase_if(arrivals, [&](const auto& earlier) {
    if (earlier.first == path.to) arrival = std::max(arrival, earlier.second);
    return earlier.first == path.to || earlier.second < now_;
  });
  arrivals.emplace_back(path.to, arrival);

  if (free_parcels_.empty()) {
    free_parcels_.push_back(static_cast<std::uint32_t>(parcels_.size()));
    parcels_.emplace_back();
  }
  const std::uint32_t parcel = free_parcels_.back();
  free_parcels_.pop_back();
  parcels_[parcel] = {std::move(message), now_};
  schedule({.time = arrival,
            .host = path.to,
            .peer = path.from,
            .parcel = parcel,
            .kind = Kind::message});
}

}  // namespace isobar::sim
