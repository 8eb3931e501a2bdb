#include "agent/farm/uplink.h"

namespace isobar::agent {
namespace {

constexpr Seconds batching_time = 15ms;
constexpr std::size_t report_size = 512 << 10;

}  // namespace

wire::FarmReport& Uplink::report() {
  if (due_ == transport::never) {
    due_ = os::now() + batching_time;
    changed_.notify();
  }
  return report_;
}

void Uplink::add(wire::TaskOutcome outcome) {
  for (const auto& piece : outcome.pieces()) bytes_ += piece.data().size() + piece.name().size();
  *report().add_outcomes() = std::move(outcome);
  if (bytes_ >= report_size) hurry();
}

void Uplink::give_back(std::uint64_t task, bool was_running_on_lost_host) {
  wire::FarmReport::Returned& returned = *report().add_returned();
  returned.set_task(task);
  returned.set_was_running_on_lost_host(was_running_on_lost_host);
  hurry();
}

void Uplink::hurry() {
  if (due_ == transport::never) return;
  due_ = {};
  changed_.notify();
}

Task<> Uplink::drain() {
  while (bytes_ >= report_size && !is_stopped_) co_await sent_.wait();
}

Task<> Uplink::run() {
  while (!is_stopped_ || due_ != transport::never) {
    if (os::now() < due_) {
      co_await changed_.wait(due_);
      continue;
    }
    std::string message = report_.SerializeAsString();
    report_ = {};
    bytes_ = 0;
    due_ = transport::never;
    co_await stream_.send(std::move(message));
    sent_.notify();
  }
}

void Uplink::stop() {
  is_stopped_ = true;
  hurry();
  changed_.notify();
  sent_.notify();
}

}  // namespace isobar::agent
