#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "directory/host.h"

namespace isobar::gossip {

/// How much of a record has to travel, since the receiver has the rest.
enum class Detail : std::uint8_t { renewal, status, whole };

struct News {
  directory::Host host;
  Detail detail = Detail::whole;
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
