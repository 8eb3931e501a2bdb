#include "wire/model.h"

#include <algorithm>
#include <cmath>

#include "base/host_list.h"
#include "base/text.h"
#include "wire/messages.h"
#include "wire/status.h"

namespace isobar::wire {
namespace {

using Numbers = google::protobuf::RepeatedField<std::uint32_t>;

constexpr std::size_t largest_host = 16 << 10;

void require(bool holds) {
  if (!holds) throw unreadable_message();
}

void encode(const HostSet& hosts, Numbers& bounds) {
  for (const HostIndex host : hosts.list()) {
    if (!bounds.empty() && *bounds.rbegin() == host) {
      bounds.RemoveLast();
    } else {
      bounds.Add(host);
    }
    bounds.Add(host + 1);
  }
}

HostSet decode(const Numbers& bounds) {
  require(bounds.size() % 2 == 0);
  HostSet hosts;
  for (int i = 0; i < bounds.size(); i += 2) {
    require(bounds[i] < bounds[i + 1] && bounds[i + 1] <= network::Map::most_hosts);
    hosts = std::move(hosts) | (HostSet::first(bounds[i + 1]) - HostSet::first(bounds[i]));
  }
  return hosts;
}

void encode(const network::Link& link, Map::Link& message) {
  message.set_id(link.id);
  message.set_name(link.name);
  message.set_detail(link.detail);
  message.set_is_processor(link.is_processor);
  for (const network::Block& block : link.paths.blocks) {
    Map::Block& added = *message.add_blocks();
    encode(block.from, *added.mutable_from());
    encode(block.to, *added.mutable_to());
  }
  message.set_capacity_bps(link.capacity.bits_per_second);
  message.set_spread(link.spread);
  for (const Bandwidth sample : link.samples) message.add_samples_bps(sample.bits_per_second);
  message.set_confidence(link.confidence);
  message.set_measured_at_s(wire::encode(link.measured_at));
  message.set_background_bps(link.background.bits_per_second);
}

network::Link decode(const Map::Link& message) {
  network::Link link{.id = message.id(),
                     .name = printable(message.name()),
                     .detail = printable(message.detail()),
                     .is_processor = message.is_processor(),
                     .capacity = {message.capacity_bps()},
                     .spread = message.spread(),
                     .confidence = message.confidence(),
                     .measured_at = decode_time(message.measured_at_s()),
                     .background = {message.background_bps()}};
  for (const Map::Block& block : message.blocks()) {
    link.paths.blocks.push_back({decode(block.from()), decode(block.to())});
  }
  for (const double sample : message.samples_bps()) link.samples.push_back({sample});
  return link;
}

}  // namespace

Host encode(const directory::Host& host) {
  const directory::HostRecord& record = *host.record;
  Host message;
  message.set_id(record.id.bytes());
  message.set_incarnation(record.incarnation);
  message.set_sequence(record.sequence);
  message.set_name(record.name);
  message.set_site(record.site);
  message.set_owner(record.owner);
  message.mutable_guests()->Add(record.guests.begin(), record.guests.end());
  message.mutable_addresses()->Add(record.addresses.begin(), record.addresses.end());
  message.set_interface(record.interface);
  message.set_interface_bps(static_cast<float>(record.interface_speed.bits_per_second));
  message.set_slots(record.slots);
  message.set_is_issuer(record.is_issuer);
  message.set_measure_only(record.measure_only);
  message.set_state(static_cast<std::uint32_t>(host.state));
  message.set_age_s(static_cast<float>(host.age.count()));
  *message.mutable_status() = encode(record.status);
  return message;
}

directory::Host decode(const Host& host) {
  require(host.ByteSizeLong() <= largest_host && is_valid_name(host.name()) &&
          is_valid_name(host.owner()) && (host.site().empty() || is_valid_name(host.site())) &&
          host.state() <= static_cast<std::uint32_t>(directory::State::left));
  directory::HostRecord record{
      .id = HostId::from_bytes(host.id()),
      .incarnation = host.incarnation(),
      .sequence = host.sequence(),
      .name = host.name(),
      .site = host.site(),
      .owner = host.owner(),
      .guests = {host.guests().begin(), host.guests().end()},
      .interface = printable(host.interface()),
      .interface_speed = {amount(host.interface_bps())},
      .slots = host.slots(),
      .is_issuer = host.is_issuer(),
      .measure_only = host.measure_only(),
      .status = decode(host.status()),
  };
  for (const std::string& address : host.addresses())
    record.addresses.push_back(printable(address));
  return {std::make_shared<const directory::HostRecord>(std::move(record)),
          static_cast<directory::State>(host.state()), Seconds{amount(host.age_s())}};
}

Hosts encode(std::span<const directory::Host> hosts) {
  Hosts message;
  for (const directory::Host& host : hosts) *message.add_hosts() = encode(host);
  return message;
}

std::vector<directory::Host> decode(const Hosts& hosts) {
  std::vector<directory::Host> decoded;
  for (const Host& host : hosts.hosts()) decoded.push_back(decode(host));
  return decoded;
}

Gossip encode(const gossip::Message& message) {
  Gossip encoded;
  for (const directory::Host& host : message.news) *encoded.add_news() = encode(host);
  encoded.set_wants_reply(message.wants_reply);
  encoded.set_wants_everything(message.wants_everything);
  return encoded;
}

gossip::Message decode(const Gossip& message) {
  gossip::Message decoded{.wants_reply = message.wants_reply(),
                          .wants_everything = message.wants_everything()};
  for (const Host& host : message.news()) decoded.news.push_back(decode(host));
  return decoded;
}

Map encode(const network::Map& map) {
  Map message;
  message.set_version(map.version);
  message.set_surveyed_at_s(encode(map.surveyed_at));
  for (const network::MapHost& host : map.hosts) {
    Map::Host& added = *message.add_hosts();
    added.set_name(host.name);
    added.set_site(host.site);
    added.set_anchor(host.anchor);
    added.set_to_anchor_s(static_cast<float>(host.to_anchor.count()));
  }
  for (const network::Link& link : map.links) encode(link, *message.add_links());
  for (const network::Unobserved& gap : map.unobserved) {
    Map::Unobserved& added = *message.add_unobserved();
    encode(gap.cut.side, *added.mutable_side());
    added.set_is_inward(gap.cut.direction == network::Direction::in);
    added.set_at_least_bps(gap.at_least.bits_per_second);
  }
  message.set_anchors(static_cast<std::uint32_t>(map.anchor_round_trips.size()));
  for (const auto& row : map.anchor_round_trips) {
    for (const Seconds time : row)
      message.add_anchor_round_trips_s(static_cast<float>(time.count()));
  }
  for (const network::Path path : map.measured) {
    message.add_measured(path.from);
    message.add_measured(path.to);
  }
  message.mutable_remarks()->Add(map.remarks.begin(), map.remarks.end());
  return message;
}

network::Map decode(const Map& message) {
  network::Map map{.version = message.version(),
                   .surveyed_at = decode_time(message.surveyed_at_s())};
  for (const Map::Host& host : message.hosts()) {
    map.hosts.push_back({host.name(), host.site(), host.anchor(), Seconds{host.to_anchor_s()}});
  }
  for (const Map::Link& link : message.links()) map.links.push_back(decode(link));
  for (const Map::Unobserved& gap : message.unobserved()) {
    const auto direction = gap.is_inward() ? network::Direction::in : network::Direction::out;
    map.unobserved.push_back({{decode(gap.side()), direction}, {gap.at_least_bps()}});
  }
  const std::size_t anchors = message.anchors();
  require(anchors * anchors == static_cast<std::size_t>(message.anchor_round_trips_s_size()));
  map.anchor_round_trips.resize(anchors);
  for (std::size_t i = 0; const float time : message.anchor_round_trips_s()) {
    map.anchor_round_trips[i++ / anchors].emplace_back(time);
  }
  for (int i = 0; i + 1 < message.measured_size(); i += 2) {
    map.measured.push_back({message.measured(i), message.measured(i + 1)});
  }
  for (const std::string& remark : message.remarks()) map.remarks.push_back(printable(remark));
  network::check_consistent(map);
  return map;
}

}  // namespace isobar::wire
