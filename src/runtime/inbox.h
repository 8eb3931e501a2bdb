#pragma once

#include "runtime/core.h"

namespace isobar::runtime {

/// The entity of a mailbox, a task or an operon.
class Inbox : public Entity {
 public:
  /// The `sender` gets credit once it is taken. With none, it counts towards is_crowded().
  void deliver(Message message, PeerPtr sender);
  bool has(const Filter& filter) const { return first(filter) != queue_.end(); }
  /// The first that matches, which must be there.
  Message take(const Filter& filter);
  /// Multicasts have to wait.
  bool is_crowded() const { return uncredited_bytes_ >= window.count; }

  /// Another user's operon may answer the mailbox that wrote to it.
  void note_written_to(const Peer& peer) { correspondents_.insert(peer.operon); }
  bool has_written_to(const Peer& peer) const { return correspondents_.contains(peer.operon); }

  void on_request(const CallPtr& call, Buffer body) override;
  void on_close() override;

 private:
  struct Held {
    Message message;
    PeerPtr sender;
  };
  struct Taker {
    CallPtr call;
    Filter filter;
  };
  std::deque<Held>::const_iterator first(const Filter& filter) const;
  void hand_over(Call& taker, const Filter& filter);

  std::deque<Held> queue_;
  std::list<Taker> takers_;
  std::size_t uncredited_bytes_ = 0;
  std::set<KeyId> correspondents_;
};

void check_sendable(Tag tag, Data data);

/// The two ends of Op::take.
Buffer encode_take(std::optional<Tag> tag);
Message decode_taken(const Buffer& reply);

}  // namespace isobar::runtime
