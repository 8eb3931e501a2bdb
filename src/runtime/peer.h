#pragma once

#include <deque>
#include <map>

#include "access/identity.h"
#include "isobar/context.h"
#include "runtime/frame.h"

namespace isobar::runtime {

struct Peer;
class TlsCarrier;
class UcxCarrier;

/// A request of this operon's.
struct Pending {
  std::shared_ptr<Peer> peer;
  std::uint32_t to = 0;
  std::uint32_t ticket = 0;
  std::size_t cost = 0;
  bool is_done = false;
  bool was_cancelled = false;  ///< By this operon, and in time.
  Buffer reply;
  std::optional<Error> failure;
  std::function<void(const Pending&)> on_done;
};

/// A request to this operon. It may have been answered behind its entity's back, by a cancellation.
struct Call {
  std::shared_ptr<Peer> peer;
  std::uint32_t to = 0;
  std::uint32_t ticket = 0;
  Op op = Op::open;
  bool is_answered = false;
};
using CallPtr = std::shared_ptr<Call>;

/// What this operon has sent to one resource.
struct Outflow {
  bool is_open = false;
  std::size_t message_bytes = 0;  ///< Not yet credited.
  std::size_t request_bytes = 0;  ///< Not yet answered.
  std::shared_ptr<Pending> vigil;
};

/// Another operon, or this one.
struct Peer : std::enable_shared_from_this<Peer> {
  struct Frame {
    Header header;
    Buffer body;
  };

  KeyId host;
  KeyId operon;
  access::Identity user;
  bool is_met = false;
  bool is_own = false;           ///< It has this operon's user.
  std::optional<Error> refusal;  ///< Of all that it asks.
  std::optional<Error> failure;  ///< For good, once it was met.
  bool is_lost = false;          ///< The failure has been acted on.

  /// Two if each dialled the other at once. Each side sends on one carrier only.
  std::vector<std::shared_ptr<TlsCarrier>> lines;
  std::shared_ptr<UcxCarrier> ucx;
  Carrier* out = nullptr;
  Path path = Path::tls;
  std::vector<Frame> unsent;  ///< Until there is an `out`.

  std::map<std::uint32_t, Outflow> outflows;       ///< By its resources.
  std::map<std::uint32_t, std::size_t> to_credit;  ///< By ours, for those that are open to it.
  std::map<std::uint32_t, std::shared_ptr<Pending>> pending;  ///< Both by ticket.
  std::map<std::uint32_t, CallPtr> calls;

  /// The kind rides in a number's top bits, so that a header need not carry it.
  static constexpr int kind_shift = 29;
  Address address_of(std::uint32_t number) const {
    return {host.digest, operon.digest, number, static_cast<Kind>(number >> kind_shift)};
  }
};
using PeerPtr = std::shared_ptr<Peer>;

}  // namespace isobar::runtime
