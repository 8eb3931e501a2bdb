#include "wire/reservation.h"

#include <cmath>

#include "base/host_list.h"
#include "wire/fields.h"
#include "wire/messages.h"

namespace isobar::wire {

Host::Reservation encode(const directory::Reservation& piece) {
  Host::Reservation message;
  message.set_id(piece.id);
  message.set_user(piece.user);
  message.set_from(piece.from);
  message.set_to(piece.to);
  message.set_start_s(encode(piece.start));
  message.set_end_s(encode(piece.end));
  message.set_rate_bps(piece.rate.bits_per_second);
  return message;
}

directory::Reservation decode(const Host::Reservation& message) {
  expect(is_valid_name(message.id()) && is_valid_name(message.user()) &&
         is_valid_name(message.from()) && is_valid_name(message.to()) && message.start_s() > 0 &&
         message.start_s() < message.end_s() && message.rate_bps() > 0 &&
         std::isfinite(message.end_s() * message.rate_bps()));
  return {.id = message.id(),
          .user = message.user(),
          .from = message.from(),
          .to = message.to(),
          .start = decode_time(message.start_s()),
          .end = decode_time(message.end_s()),
          .rate = {message.rate_bps()}};
}

}  // namespace isobar::wire
