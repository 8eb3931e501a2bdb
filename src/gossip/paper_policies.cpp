// GridMatrix2's three policies. In each, once a refresh, a host swaps all that it knows with one
// partner. They differ only in whom it may choose, and none of them routes around a dead host.
#include <algorithm>
#include <cmath>
#include <functional>

#include "gossip/policy.h"

namespace isobar::gossip {
namespace {

using Members = std::span<const Member>;
using Partners = std::function<std::vector<HostIndex>(Members, std::size_t self)>;

class PeriodicExchange final : public Policy {
 public:
  PeriodicExchange(Seconds refresh, Seed seed, Partners choose)
      : refresh_{refresh}, random_{seed}, choose_{std::move(choose)} {}

  void on_members(Members members, std::size_t self, Instant now) override {
    if (next_ == Instant::max()) next_ = now + refresh_ * random_.between(0, 1);
    partners_ = choose_(members, self);
    std::erase(partners_, members[self].index);
  }

  Instant deadline() const override { return next_; }

  std::vector<Send> on_timeout(Instant now) override {
    next_ = now + refresh_;
    if (partners_.empty()) return {};
    return {{random_.pick(partners_), Cue::request}};
  }

  std::vector<Send> on_cue(HostIndex from, Cue cue, Instant /*now*/) override {
    if (cue != Cue::request) return {};
    return {{from, Cue::answer}};
  }

 private:
  Seconds refresh_;
  Random random_;
  Partners choose_;
  std::vector<HostIndex> partners_;
  Instant next_ = Instant::max();
};

/// Three levels: the root, the hosts of its site, and all the rest, dealt out among those.
std::vector<HostIndex> parent_in_hierarchy(Members members, std::size_t self,
                                           const std::string& root_name) {
  const auto named = std::ranges::find(members, root_name,
                                       [](const Member& member) { return member.record->name; });
  const Member& root = named == members.end() ? members.front() : *named;
  std::vector<HostIndex> second_level;
  for (const Member& member : members) {
    if (&member != &root && member.site() == root.site()) second_level.push_back(member.index);
  }
  if (members[self].site() == root.site() || second_level.empty()) return {root.index};
  return {second_level[self % second_level.size()]};
}

/// Equal runs of hosts that are near each other, each served by its first.
std::vector<HostIndex> super_peers_for(Members members, std::size_t self, std::size_t wanted) {
  const std::size_t count = std::min<std::size_t>(
      members.size(), wanted > 0 ? wanted : std::lround(std::sqrt(members.size())));
  std::vector<HostIndex> heads;
  HostIndex own = 0;
  for (std::size_t part = 0; part < count; ++part) {
    const std::size_t first = part * members.size() / count;
    heads.push_back(members[first].index);
    if (first <= self) own = heads.back();
  }
  return own == members[self].index ? heads : std::vector{own};
}

}  // namespace

std::unique_ptr<Policy> make_hierarchical(const Settings& settings, Seed seed) {
  return std::make_unique<PeriodicExchange>(
      settings.refresh, seed, [root = settings.root](Members members, std::size_t self) {
        return parent_in_hierarchy(members, self, root);
      });
}

std::unique_ptr<Policy> make_super_peer(const Settings& settings, Seed seed) {
  return std::make_unique<PeriodicExchange>(
      settings.refresh, seed, [count = settings.super_peers](Members members, std::size_t self) {
        return super_peers_for(members, self, count);
      });
}

std::unique_ptr<Policy> make_random(const Settings& settings, Seed seed) {
  return std::make_unique<PeriodicExchange>(settings.refresh, seed,
                                            [](Members members, std::size_t) {
                                              std::vector<HostIndex> everyone;
                                              for (const Member& member : members)
                                                everyone.push_back(member.index);
                                              return everyone;
                                            });
}

}  // namespace isobar::gossip
