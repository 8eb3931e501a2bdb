#include "transport/operon_door.h"

#include <cstring>

#include "os/local_socket.h"

namespace isobar::transport {
namespace {

std::string door_name(const KeyId& operon) { return "isobar-operon-" + operon.hex(); }

/// One byte, with room for one descriptor.
struct DoorParcel {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = &data,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = CMSG_LEN(sizeof(int))};
};

}  // namespace

os::Fd open_operon_door(const KeyId& operon) {
  if (std::optional<os::Fd> door = os::listen_locally(door_name(operon))) return std::move(*door);
  throw Error{ErrorCode::busy, "another process has this operon's identity", "start it again"};
}

bool hand_to_operon(const KeyId& operon, int connection) {
  const std::optional<os::Fd> door = os::connect_locally(door_name(operon));
  if (!door) return false;
  DoorParcel parcel;
  cmsghdr* const header = CMSG_FIRSTHDR(&parcel.message);
  *header = {CMSG_LEN(sizeof connection), SOL_SOCKET, SCM_RIGHTS};
  std::memcpy(CMSG_DATA(header), &connection, sizeof connection);
  return ::sendmsg(door->get(), &parcel.message, MSG_NOSIGNAL) == 1;
}

os::Fd take_handed(int accepted) {
  DoorParcel parcel;
  int connection = -1;
  if (::recvmsg(accepted, &parcel.message, MSG_CMSG_CLOEXEC) != 1) return {};
  const cmsghdr* const header = CMSG_FIRSTHDR(&parcel.message);
  if (header != nullptr && header->cmsg_type == SCM_RIGHTS)
    std::memcpy(&connection, CMSG_DATA(header), sizeof connection);
  return os::Fd{connection};
}

}  // namespace isobar::transport
