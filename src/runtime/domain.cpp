#include "runtime/domain.h"

namespace isobar::runtime {
namespace {

class Roster : public Entity, public std::enable_shared_from_this<Roster> {
 public:
  void on_request(const CallPtr& call, Buffer body) override {
    if (call->op == Op::enrol) return enrol(call, body.as<Enrolment>());
    if (call->op == Op::members) {
      std::vector<Address> members;
      for (const auto& [member, vigil] : members_) members.push_back(member);
      return core->answer(*call, Buffer::of(members));
    }
    if (call->op != Op::join && call->op != Op::leave) throw wrong_kind();
    const auto member = body.as<Address>();
    if (member.kind > Kind::domain) throw wrong_kind();
    check_speaks_for(*call->peer, member);
    if (call->op == Op::join && !members_.contains(member)) {
      const auto vigil = watch(member);
      throw_if(vigil->failure);
      members_[member] = vigil;
    } else if (call->op == Op::leave && members_.contains(member)) {
      core->cancel(*members_.extract(member).mapped());
    }
    core->answer(*call);
  }

  void on_close() override {
    for (const auto& [member, vigil] : std::exchange(members_, {})) core->cancel(*vigil);
    dismiss();
  }

 private:
  struct Candidate {
    CallPtr call;
    Enrolment enrolment;
    std::shared_ptr<Pending> vigil;
  };

  static void check_speaks_for(const Peer& peer, const Address& member) {
    if (peer.is_own || peer.operon.digest == member.operon) return;
    throw Error{ErrorCode::refused, "in another user's domain, an operon speaks only for itself",
                "let the member's own operon ask"};
  }

  std::shared_ptr<Pending> watch(const Address& resource) {
    auto vigil = core->ask_now(resource, Op::watch);
    vigil->on_done = [resource, self = weak_from_this()](const Pending& done) {
      const auto roster = self.lock();
      if (roster && done.failure && !done.was_cancelled) roster->on_ended(resource, *done.failure);
    };
    if (vigil->is_done) vigil->on_done = nullptr;
    return vigil;
  }

  void on_ended(const Address& resource, const Error& reason) {
    if (members_.erase(resource) > 0) loss_ = reason;
    const bool was_candidate = std::ranges::any_of(
        candidates_, [&](const Candidate& each) { return each.enrolment.mailbox == resource; });
    if (was_candidate || (!candidates_.empty() && is_hopeless(candidates_.front().enrolment))) {
      for (const Candidate& each : dismiss())
        core->refuse(*each.call, reason.within("the team cannot form"));
    }
  }

  /// Members have ended, and those that are left are too few even with the outsiders who wait.
  bool is_hopeless(const Enrolment& newest) const {
    std::multiset<std::array<char, 16>> operons;
    for (const auto& [member, vigil] : members_) operons.insert(member.operon);
    std::size_t outsiders = operons.contains(newest.mailbox.operon) ? 0 : 1;
    for (const Candidate& each : candidates_) {
      const Address& mailbox = each.enrolment.mailbox;
      if (mailbox != newest.mailbox && !operons.contains(mailbox.operon)) ++outsiders;
    }
    return loss_ && operons.size() + outsiders < newest.size;
  }

  void enrol(const CallPtr& call, const Enrolment& enrolment) {
    check_speaks_for(*call->peer, enrolment.mailbox);
    if (!candidates_.empty() && candidates_.front().enrolment.size != enrolment.size)
      throw Error{ErrorCode::bad_input, "others wait for a team of another size", "agree on one"};
    if (loss_ && is_hopeless(enrolment)) throw loss_->within("the team cannot form");
    candidates_.push_back({call, enrolment, watch(enrolment.mailbox)});
    if (candidates_.size() < enrolment.size) return;
    std::vector<Enrolment> team;
    for (const Candidate& each : candidates_) team.push_back(each.enrolment);
    std::ranges::stable_sort(team, {}, &Enrolment::order);
    const Buffer list = Buffer::of(team);
    for (const Candidate& each : dismiss()) core->answer(*each.call, list);
  }

  std::vector<Candidate> dismiss() {
    for (const Candidate& each : candidates_) core->cancel(*each.vigil);
    return std::exchange(candidates_, {});
  }

  std::map<Address, std::shared_ptr<Pending>> members_;
  std::vector<Candidate> candidates_;
  std::optional<Error> loss_;
};

}  // namespace

Domain::Domain(Context& context, const Listing& listing)
    : Resource{context.core(), std::make_shared<Roster>(), Kind::domain, listing} {}

std::vector<Address> descendants(Core& core, const Address& domain) {
  std::vector<Address> found;
  std::set<Address> seen{domain};
  for (std::vector<Address> open{domain}; !open.empty();) {
    const Address next = open.back();
    open.pop_back();
    try {
      for (const Address& member : core.converse(next, Op::members).as_row<Address>()) {
        if (seen.insert(member).second)
          (member.kind == Kind::domain ? open : found).push_back(member);
      }
    } catch (const Error& error) {
      const bool has_ended =
          error.code() == ErrorCode::not_found || error.code() == ErrorCode::unreachable;
      if (next == domain || !has_ended) throw;
    }
  }
  return found;
}

}  // namespace isobar::runtime
