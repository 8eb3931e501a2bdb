#include "transfer/arrivals.h"

namespace isobar::transfer {

Task<> Arrivals::park(std::string label, os::Fd socket, Instant deadline) {
  Arrival arrival{std::move(socket), static_cast<unsigned char>(label.back())};
  label.pop_back();
  if (!parked_.try_emplace(label, std::move(arrival)).second) co_return;
  changed_.notify();
  while (parked_.contains(label) && os::now() < deadline) co_await changed_.wait(deadline);
  parked_.erase(label);
}

Task<Arrivals::Arrival> Arrivals::take(std::string ticket, std::size_t lane, Instant deadline) {
  ticket += static_cast<char>(lane);
  while (!parked_.contains(ticket)) {
    if (os::now() >= deadline) {
      throw Error{ErrorCode::unreachable, "the other end of the copy did not connect",
                  "check that the two hosts can reach each other or a gateway"};
    }
    co_await changed_.wait(deadline);
  }
  changed_.notify();
  co_return std::move(parked_.extract(ticket).mapped());
}

}  // namespace isobar::transfer
