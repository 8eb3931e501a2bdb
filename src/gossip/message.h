#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "gossip/record_ref.h"

namespace isobar::gossip {

/// How much of a record has to travel, since the receiver has the rest.
enum class Detail : std::uint8_t { renewal, status, whole };

/// What the sender knows of one host.
struct News {
  RecordRef record;
  std::chrono::duration<float> age;
  std::uint16_t hint;  ///< Where the sender's view has it, and perhaps the receiver's too.
  directory::State state;
  Detail detail;

  News(RecordRef of, Seconds old, std::uint16_t where, directory::State said,
       Detail needed = Detail::whole)
      : record{std::move(of)}, age{old}, hint{where}, state{said}, detail{needed} {}
  explicit News(const directory::Host& host, Detail needed = Detail::whole)
      : News{RecordRef{host.record}, host.age, 0, host.state, needed} {}

  directory::Host host() const { return {record.shared(), state, age}; }
};

/// Something that every host must get. Gossip does not look inside; its driver checks that.
struct Notice {
  std::string key;
  std::uint64_t version = 0;  ///< The highest under one key holds.
  std::string bytes;
};
using SharedNotice = std::shared_ptr<const Notice>;

/// What a message means to the policy, which alone reads it.
enum class Cue : std::uint8_t { none, request, answer };

/// An empty one is a heartbeat.
struct Message {
  std::vector<News> news;
  std::vector<SharedNotice> notices;
  Cue cue = Cue::none;
  bool is_prompt = false;      ///< It has a change of load, which should not wait for a wave.
  bool is_everything = false;  ///< It builds on no earlier message.
  bool wants_changes = false;
  bool wants_everything = false;  ///< The sender has no earlier message to build on.
  bool has_gaps = false;          ///< Set on arrival: it built on records that the receiver lacks.
  Seconds transit{};              ///< Set on arrival, by a driver that can know it.
  bool is_ping = false;
  bool is_pong = false;
  std::vector<HostId> doubts;   ///< Please ping these for me.
  std::vector<HostId> vouches;  ///< These have answered me.
};

struct Outgoing {
  HostId to;
  Message message;
};

}  // namespace isobar::gossip
