#pragma once

#include <optional>
#include <string>

#include "wire/farm.pb.h"

// A keeper is a small process that runs the tasks of one slot, one after another, under their
// account. It starts them faster than the agent could, and kills all that they have started when
// they end, or when the agent does.
namespace isobar::execution {

/// The word after the program's name that starts one.
inline constexpr const char* keeper_command = "keep-slot";

/// Takes KeeperOrder messages from the socket and answers with TaskOutcome, until it is closed.
void keep_slot(int socket);

/// A message as it travels on a keeper's socket.
std::string framed(const google::protobuf::MessageLite& message);
/// Takes the first message off `buffer`, if all of it is there.
bool unframe(std::string& buffer, google::protobuf::MessageLite& message);

}  // namespace isobar::execution
