#include "gossip/roster.h"

#include <algorithm>

#include <fmt/format.h>

namespace isobar::gossip {
namespace {

/// FNV-1a, which unlike std::hash is the same in every build.
std::uint32_t digest(std::string_view text) {
  std::uint32_t hash = 2166136261;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 16777619;
  return hash;
}

}  // namespace

std::optional<HostIndex> Roster::find(const HostId& id) const {
  const auto found = indexes_.find(id);
  return found == indexes_.end() ? std::nullopt : std::optional{found->second};
}

std::optional<HostIndex> Roster::add(const HostId& id) {
  if (indexes_.size() >= most_hosts) return find(id);
  const auto [entry, is_new] = indexes_.try_emplace(id, indexes_.size());
  if (is_new) {
    seats_.push_back({id});
    order_.clear();
  }
  return entry->second;
}

void Roster::set_places(std::shared_ptr<const Places> places) {
  places_ = std::move(places);
  order_.clear();
}

void Roster::describe(HostIndex host, const directory::HostRecord& record) {
  Seat& seat = seats_[host];
  if (seat.is_described && seat.name == record.name && seat.site == record.site) return;
  seat = {.id = seat.id, .name = record.name, .site = record.site, .is_described = true};
  order_.clear();
}

std::span<const Member> Roster::by_place() {
  if (!order_.empty()) return order_;
  for (HostIndex host = 0; host < seats_.size(); ++host) {
    Seat& seat = seats_[host];
    if (!seat.is_described) continue;
    const auto mapped = places_->find(seat.name);
    seat.place = mapped != places_->end() ? mapped->second
                                          : fmt::format("1{:06o}", digest(seat.site) % 01000000);
    const std::size_t site_digits = seat.place.size();
    for (const char byte : seat.id.digest) seat.place += static_cast<char>('0' + (byte & 7));
    order_.push_back({.index = host, .place = seat.place, .site_digits = site_digits});
  }
  std::ranges::sort(order_, {}, &Member::place);
  return order_;
}

}  // namespace isobar::gossip
