// A gossip policy of one's own. Once a refresh, each host swaps all that it knows with one further
// round a ring: the next, then two ahead, then four, so that news covers N hosts in log N rounds.
#include <vector>

#include "gossip/policy.h"

namespace {

using namespace isobar;
using namespace isobar::gossip;

class Doubling final : public Policy {
 public:
  Doubling(Seconds refresh, Seed seed) : refresh_{refresh}, random_{seed} {}

  void on_members(std::span<const Member> members, std::size_t self, Instant now) override {
    if (next_ == Instant::max()) next_ = now + refresh_ * random_.between(0, 1);
    partners_.clear();
    for (std::size_t ahead = 1; ahead < members.size(); ahead *= 2)
      partners_.push_back(members[(self + ahead) % members.size()].index);
  }

  Instant deadline() const override { return next_; }

  std::vector<Send> on_timeout(Instant now) override {
    next_ = now + refresh_;
    if (partners_.empty()) return {};
    return {{partners_[round_++ % partners_.size()], Cue::request}};
  }

  std::vector<Send> on_cue(HostIndex from, Cue cue, Instant /*now*/) override {
    if (cue != Cue::request) return {};
    return {{from, Cue::answer}};
  }

 private:
  Seconds refresh_;
  Random random_;
  std::vector<HostIndex> partners_;
  std::size_t round_ = 0;
  Instant next_ = Instant::max();
};

std::unique_ptr<Policy> make_doubling(const Settings& settings, Seed seed) {
  return std::make_unique<Doubling>(settings.refresh, seed);
}

const PolicyRegistration registration{"doubling", make_doubling};

}  // namespace
