// The default policy. The live hosts' places form a trie, and the head of each branch is the parent
// of the heads of its sub-branches. Every host works that out alone, a site is entered by one edge,
// a head has at most seven children a level, and a death moves only the edges that it touches.
//
// Once a refresh the leaves report, each head passes that on when all its children have, and the
// root answers. That answer runs down at once, and sets each host's clock for the next wave.
#include <algorithm>
#include <optional>
#include <set>

#include "gossip/policy.h"

namespace isobar::gossip {
namespace {

using Branch = std::span<const Member>;

/// The first live host that others can dial, or else the first live one. Null if none lives.
const Member* head_of(Branch branch, const Member* own) {
  const Member* head = nullptr;
  for (const Member& member : branch) {
    if (!member.is_alive && &member != own) continue;
    if (member.record->gateways.empty()) return &member;
    if (head == nullptr) head = &member;
  }
  return head;
}

class Adaptive final : public Policy {
 public:
  explicit Adaptive(Seconds refresh) : refresh_{refresh} {}

  void on_members(std::span<const Member> members, std::size_t self, Instant now) override {
    if (due_ == Instant::max()) due_ = now + refresh_;
    const Member* const own = &members[self];
    Branch branch = members;
    parent_.reset();
    children_.clear();
    depth_ = 0;
    for (std::size_t digit = 0; branch.size() > 1 && digit < own->place.size(); ++digit) {
      const Member* const head = head_of(branch, own);
      const auto digit_of = [digit](const Member& member) { return member.place[digit]; };
      for (Branch rest = branch; !rest.empty();) {
        const char key = digit_of(rest.front());
        const Branch part{rest.begin(), std::ranges::upper_bound(rest, key, {}, digit_of)};
        rest = rest.subspan(part.size());
        if (key == digit_of(*own)) {
          branch = part;
        } else if (const Member* child = head == own ? head_of(part, own) : nullptr) {
          children_.insert(child->index);
        }
      }
      if (head != own && parent_ != head->index) {
        parent_ = head->index;
        ++depth_;
      }
    }
  }

  /// Deeper heads give up on a late child sooner, so that theirs is not late in turn.
  Instant deadline() const override {
    return std::ranges::includes(reported_, children_) ? due_
                                                       : due_ + refresh_ / (10.0 * (1 + depth_));
  }

  std::vector<Send> on_timeout(Instant now) override {
    reported_.clear();
    if (!parent_) return wave_down(now);
    due_ = now + refresh_;
    return {{*parent_, Cue::request}};
  }

  std::vector<Send> on_cue(HostIndex from, Cue cue, Instant now) override {
    if (cue == Cue::answer && from == parent_) return wave_down(now);
    if (cue == Cue::request) reported_.insert(from);
    return {};
  }

  bool keeps_neighbours() const override { return true; }

  std::vector<HostIndex> neighbours() const override {
    std::vector<HostIndex> all{children_.begin(), children_.end()};
    if (parent_) all.push_back(*parent_);
    return all;
  }

 private:
  std::vector<Send> wave_down(Instant now) {
    due_ = now + refresh_;
    reported_.clear();
    std::vector<Send> sends;
    sends.reserve(children_.size());
    for (const HostIndex child : children_) sends.push_back({child, Cue::answer});
    return sends;
  }

  Seconds refresh_;
  std::optional<HostIndex> parent_;
  std::set<HostIndex> children_;
  std::set<HostIndex> reported_;
  int depth_ = 0;
  Instant due_ = Instant::max();
};

}  // namespace

std::unique_ptr<Policy> make_adaptive(const Settings& settings, Seed /*seed*/) {
  return std::make_unique<Adaptive>(settings.refresh);
}

}  // namespace isobar::gossip
