#pragma once

#include "runtime/core.h"

namespace isobar::runtime {

/// An operon's part in multicasts. The origin tells each operon directly where to fetch the body,
/// and each tells it directly that it has delivered. So a death is seen at once, a new round can
/// leave out exactly those who are done, and a multicast stays in order with plain messages.
class Relay : public Entity {
 public:
  /// From the origin. Then come the numbers of the mailboxes, and a small body itself.
  struct Notice {
    std::uint64_t round = 0;
    std::uint64_t size = 0;
    std::uint32_t from = 0;
    Tag tag = 0;
    std::uint64_t mailboxes = 0;
    Address feeder;
  };
  static constexpr std::size_t most_in_notice = 256;

  static Address address_at(const Address& resource) {
    return {resource.host, resource.operon, Core::relay_number, Kind::operon};
  }
  /// Some mailbox has room again.
  static void resume(Core& core);

  /// Starts a round in which this operon is the origin.
  std::uint64_t offer(const Buffer& body);
  /// Whether others may still fetch from it.
  bool is_feeding() const;

  void on_request(const CallPtr& call, Buffer body) override;

 private:
  struct Key {
    KeyId origin;
    std::uint64_t round = 0;
    auto operator<=>(const Key&) const = default;
  };
  struct Fetch {
    Key key;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
  };
  struct Round {
    CallPtr call;  // Null until the notice has come.
    Notice notice;
    std::vector<std::uint32_t> mailboxes;
    Buffer body;
    std::byte* bytes = nullptr;  // Slices of the body are out while the rest is still written.
    std::uint64_t asked = 0;
    std::uint64_t have = 0;
    bool is_delivering = false;
    std::deque<std::shared_ptr<Pending>> own_fetches;
    std::multimap<std::uint64_t, std::pair<CallPtr, Fetch>> fetches;  // By their ends.
    std::shared_ptr<Pending> vigil;
  };

  void on_notice(const CallPtr& call, Buffer body);
  void on_piece(const Key& key, const Pending& fetched);
  void advance(const Key& key);
  void fetch_more(const Key& key, Round& round);
  void deliver(Round& round);
  void end(const Key& key, const Error& reason);

  std::map<Key, Round> rounds_;
  std::uint64_t next_round_ = 0;
};

}  // namespace isobar::runtime
