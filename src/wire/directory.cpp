#include "wire/directory.h"

#include <algorithm>
#include <cmath>

#include "base/host_list.h"
#include "base/text.h"
#include "wire/credentials.h"
#include "wire/messages.h"
#include "wire/reservation.h"
#include "wire/status.h"

namespace isobar::wire {
namespace {

using directory::HostRecord;
using gossip::Detail;

constexpr Seconds longest_delay = 10s;

bool is_name_or_empty(const std::string& text) { return text.empty() || is_valid_name(text); }

std::map<std::string, std::string> properties_of(
    const google::protobuf::Map<std::string, std::string>& field) {
  std::map<std::string, std::string> properties;
  for (const auto& entry : field) {
    expect(is_valid_name(entry.first));
    properties.emplace(entry.first, entry.second);
  }
  return properties;
}

void describe(const HostRecord& record, Host::Description& message) {
  message.set_name(record.name);
  message.set_site(record.site);
  message.set_cluster(record.cluster);
  message.mutable_properties()->insert(record.properties.begin(), record.properties.end());
  message.set_owner(record.admission.owner);
  fill(message.mutable_guests(), record.admission.guests);
  fill(message.mutable_denied(), record.admission.denied);
  message.set_measure_only(record.admission.measure_only);
  fill(message.mutable_addresses(), record.addresses);
  fill(message.mutable_gateways(), record.gateways);
  message.set_processor(record.processor);
  message.set_interface(record.interface);
  message.set_interface_bps(static_cast<float>(record.interface_speed.bits_per_second));
  message.set_slots(record.slots);
  message.set_is_advertised(record.is_advertised);
  message.set_relays(record.relays);
  message.set_has_resources(record.has_resources);
  message.set_round_trip_s(static_cast<float>(record.round_trip.count()));
  message.set_stall_s(static_cast<float>(record.stall.count()));
  for (const directory::Booking& booking : record.bookings) {
    Host::Booking& added = *message.add_bookings();
    added.set_from(booking.from);
    added.set_to(booking.to);
    added.set_left_bytes(booking.left.count);
    added.set_rate_bps(static_cast<float>(booking.rate.bits_per_second));
    if (booking.limit.is_limited())
      added.set_limit_bps(static_cast<float>(booking.limit.bits_per_second));
    added.set_time_s(encode(booking.time));
    added.set_reservation(booking.reservation);
    added.set_total_bytes(booking.total.count);
    added.set_started_s(encode(booking.started));
  }
  for (const directory::Reservation& piece : record.reservations)
    *message.add_reservations() = encode(piece);
}

HostRecord record_of(const Host::Description& message) {
  expect(message.ByteSizeLong() <= largest_host && is_valid_name(message.name()) &&
         is_valid_name(message.owner()) && is_name_or_empty(message.site()) &&
         is_name_or_empty(message.cluster()));
  HostRecord record{.name = message.name(),
                    .site = message.site(),
                    .cluster = message.cluster(),
                    .properties = properties_of(message.properties()),
                    .admission = {message.owner(), texts_of(message.guests()),
                                  texts_of(message.denied()), message.measure_only()},
                    .gateways = keys_of(message.gateways()),
                    .processor = printable(message.processor()),
                    .interface = printable(message.interface()),
                    .interface_speed = {amount(message.interface_bps())},
                    .slots = message.slots(),
                    .is_advertised = message.is_advertised(),
                    .relays = message.relays(),
                    .has_resources = message.has_resources(),
                    .round_trip = std::min(Seconds{amount(message.round_trip_s())}, longest_delay),
                    .stall = std::min(Seconds{amount(message.stall_s())}, longest_delay)};
  for (const std::string& address : message.addresses())
    record.addresses.push_back(printable(address));
  for (const Host::Booking& booking : message.bookings()) {
    const Bandwidth limit{amount(booking.limit_bps())};
    record.bookings.push_back({.from = printable(booking.from()),
                               .to = printable(booking.to()),
                               .left = {booking.left_bytes()},
                               .rate = {amount(booking.rate_bps())},
                               .limit = limit > Bandwidth{} ? limit : Bandwidth::unlimited(),
                               .time = decode_time(booking.time_s()),
                               .reservation = printable(booking.reservation()),
                               .total = {booking.total_bytes()},
                               .started = decode_time(booking.started_s())});
  }
  for (const Host::Reservation& piece : message.reservations())
    record.reservations.push_back(decode(piece));
  return record;
}

std::shared_ptr<const HostRecord> updated(HostRecord record, const Host& host) {
  record.id = HostId::from_bytes(host.id());
  record.incarnation = host.incarnation();
  record.revision = host.revision();
  record.sequence = host.sequence();
  if (host.has_status()) record.status = decode(host.status());
  return std::make_shared<const HostRecord>(std::move(record));
}

directory::Host seen_as(std::shared_ptr<const HostRecord> record, const Host& host) {
  expect(host.state() <= static_cast<std::uint32_t>(directory::State::left));
  return {std::move(record), static_cast<directory::State>(host.state()),
          Seconds{amount(host.age_s())}};
}

/// Null if the view lacks what it builds on.
std::shared_ptr<const HostRecord> completed(const Host& host, const gossip::View& view) {
  const std::optional<HostIndex> index = view.find(HostId::from_bytes(host.id()));
  auto base = index && view[*index].described != 0 ? view[*index].record.shared() : nullptr;
  const std::tuple version{host.incarnation(), host.revision(), host.sequence()};
  if (base && base->version() == version) return base;
  if (host.has_description()) return updated(record_of(host.description()), host);
  const bool is_enough = base && (version < base->version() ||
                                  (host.has_status() && host.incarnation() == base->incarnation &&
                                   host.revision() == base->revision));
  return is_enough ? updated(*base, host) : nullptr;
}

}  // namespace

Host encode(const directory::Host& host, Detail detail) {
  const HostRecord& record = *host.record;
  Host message;
  message.set_id(record.id.bytes());
  message.set_incarnation(record.incarnation);
  message.set_revision(record.revision);
  message.set_sequence(record.sequence);
  message.set_state(static_cast<std::uint32_t>(host.state));
  message.set_age_s(static_cast<float>(host.age.count()));
  if (detail >= Detail::status) *message.mutable_status() = encode(record.status);
  if (detail == Detail::whole) describe(record, *message.mutable_description());
  return message;
}

directory::Host decode(const Host& host) {
  return seen_as(updated(record_of(host.description()), host), host);
}

Decree encode(const access::Decree& decree) {
  Decree message;
  message.set_topic(static_cast<std::uint32_t>(decree.topic));
  message.set_subject(decree.subject);
  message.set_item(decree.item);
  fill(message.mutable_values(), decree.values);
  fill(message.mutable_users(), decree.users);
  message.set_from_s(encode(decree.from));
  message.set_until_s(encode(decree.until));
  message.set_is_withdrawn(decree.is_withdrawn);
  message.set_version(decree.version);
  fill(message.mutable_signers(), decree.signers);
  return message;
}

access::Decree decode(const Decree& message) {
  // A topic from a later version is kept and passed on, though nothing here asks for it.
  expect(message.topic() <= UINT8_MAX && printable(message.subject()) == message.subject() &&
         printable(message.item()) == message.item());
  return {.topic = static_cast<access::Topic>(message.topic()),
          .subject = message.subject(),
          .item = message.item(),
          .values = texts_of(message.values()),
          .users = texts_of(message.users()),
          .from = decode_time(message.from_s()),
          .until = decode_time(message.until_s()),
          .is_withdrawn = message.is_withdrawn(),
          .version = message.version(),
          .signers = keys_of(message.signers())};
}

Notice encode(const gossip::Notice& notice) {
  Notice message;
  message.set_key(notice.key);
  message.set_version(notice.version);
  message.set_warrant(notice.bytes);
  return message;
}

gossip::SharedNotice decode(const Notice& message) {
  return std::make_shared<const gossip::Notice>(message.key(), message.version(),
                                                message.warrant());
}

Resource encode(const directory::Resource& resource) {
  Resource message;
  message.set_name(resource.name);
  message.set_user(resource.user);
  message.mutable_properties()->insert(resource.properties.begin(), resource.properties.end());
  if (resource.expires != WallTime::max()) message.set_expires_at_s(encode(resource.expires));
  return message;
}

directory::Resource decode(const Resource& message) {
  expect(is_valid_name(message.name()) && is_name_or_empty(message.user()));
  return {message.name(), message.user(), properties_of(message.properties()),
          message.expires_at_s() > 0 ? decode_time(message.expires_at_s()) : WallTime::max()};
}

access::AuditEntry decode(const AuditEntry& message) {
  expect(message.time_s() >= 0 && message.time_s() < 1e11);
  return {.time = decode_time(message.time_s()),
          .user = printable(message.user()),
          .key = KeyId::from_bytes(message.key()),
          .is_delegate = message.is_delegate(),
          .action = printable(message.action()),
          .words = texts_of(message.words()),
          .outcome = printable(message.outcome()),
          .was_refused = message.was_refused()};
}

directory::Directory decode(const Hosts& hosts, WallTime now) {
  std::vector<directory::Host> decoded;
  for (const Host& host : hosts.hosts()) decoded.push_back(decode(host));
  access::Charter charter;
  for (const Decree& decree : hosts.decrees()) charter.put(decode(decree));
  std::map<std::string, std::string> sites;
  for (const auto& entry : hosts.mapped_sites())
    sites.emplace(entry.first, printable(entry.second));
  return {std::move(decoded), std::move(charter), std::move(sites), now};
}

Gossip encode(const gossip::Message& message) {
  Gossip encoded;
  for (const gossip::News& news : message.news)
    *encoded.add_news() = encode(news.host(), news.detail);
  for (const gossip::SharedNotice& notice : message.notices)
    *encoded.add_notices() = encode(*notice);
  encoded.set_cue(static_cast<std::uint32_t>(message.cue));
  encoded.set_is_prompt(message.is_prompt);
  encoded.set_is_everything(message.is_everything);
  encoded.set_wants_changes(message.wants_changes);
  encoded.set_wants_everything(message.wants_everything);
  encoded.set_is_ping(message.is_ping);
  encoded.set_is_pong(message.is_pong);
  fill(encoded.mutable_doubts(), message.doubts);
  fill(encoded.mutable_vouches(), message.vouches);
  return encoded;
}

gossip::Message decode(const Gossip& message, const gossip::View& view) {
  expect(message.cue() <= static_cast<std::uint32_t>(gossip::Cue::answer));
  gossip::Message decoded{.cue = static_cast<gossip::Cue>(message.cue()),
                          .is_prompt = message.is_prompt(),
                          .is_everything = message.is_everything(),
                          .wants_changes = message.wants_changes(),
                          .wants_everything = message.wants_everything(),
                          .is_ping = message.is_ping(),
                          .is_pong = message.is_pong(),
                          .doubts = keys_of(message.doubts()),
                          .vouches = keys_of(message.vouches())};
  for (const Host& host : message.news()) {
    if (auto record = completed(host, view)) {
      decoded.news.emplace_back(seen_as(std::move(record), host));
    } else {
      decoded.has_gaps = true;
    }
  }
  for (const Notice& notice : message.notices()) decoded.notices.push_back(decode(notice));
  return decoded;
}

Contact contact_for(const HostRecord& host, std::span<const directory::Host> hosts) {
  Contact contact = encode(transport::Destination{host.id, host.addresses});
  for (const directory::Host& other : hosts) {
    if (other.may_answer() && std::ranges::count(host.gateways, other.record->id) > 0)
      *contact.add_gateways() =
          encode(transport::Destination{other.record->id, other.record->addresses});
  }
  return contact;
}

}  // namespace isobar::wire
