#include "agent/farm/context.h"

#include "agent/gate.h"

namespace isobar::agent {

SignedJob SignedJob::read(Core& core, const wire::Warrant& warrant) {
  wire::Verified verified = verify(core, warrant, wire::Claim::kJob);
  return {warrant, std::move(verified.user), std::move(verified.terms),
          wire::parse<wire::Job>(verified.claim.job())};
}

void SignedJob::renew(Core& core, const wire::Warrant& renewal) {
  SignedJob renewed = read(core, renewal);
  wire::expect(renewed.user.key == user.key && renewed.job.id() == job.id() &&
               renewed.job.round() == job.round());
  warrant = renewal;
  terms = std::move(renewed.terms);
}

void Crew::spawn(Task<> task, std::function<void()> on_failure) {
  ++state_->running;
  loop_.spawn(follow(std::move(task), state_, std::move(on_failure)));
}

Task<> Crew::follow(Task<> task, std::shared_ptr<State> state, std::function<void()> on_failure) {
  try {
    co_await std::move(task);
  } catch (const std::exception&) {
    if (!state->failure) state->failure = std::current_exception();
    if (on_failure) on_failure();
  }
  --state->running;
  state->ended.notify();
}

Task<> Crew::join() const {
  while (state_->running > 0) co_await state_->ended.wait();
  if (state_->failure) std::rethrow_exception(state_->failure);
}

}  // namespace isobar::agent
