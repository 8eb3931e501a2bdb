#include "os/fd.h"

#include <array>
#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

namespace isobar::os {
namespace {

const char* remedy_for(int error) {
  switch (error) {
    case EACCES:
    case EPERM:
    case EROFS: return "check the owner and permissions";
    case ENOENT:
    case ENOTDIR:
    case EISDIR: return "check the path";
    case ENOSPC:
    case EDQUOT: return "free some disk space";
    case EMFILE:
    case ENFILE: return "raise the limit on open files with `ulimit -n`";
    default: return "check this machine's limits and logs, then try again";
  }
}

/// Whether to try again. Someone else may have made a shared descriptor non-blocking.
bool waited_for(int fd, short events) {
  pollfd ready{fd, events, 0};
  if (errno == EAGAIN) ::poll(&ready, 1, -1);
  return errno == EAGAIN || errno == EINTR;
}

}  // namespace

Fd::~Fd() {
  if (fd_ >= 0) ::close(fd_);
}

Pipe make_pipe() {
  std::array<int, 2> ends{};
  check(::pipe2(ends.data(), O_CLOEXEC), "make a pipe");
  return {Fd{ends[0]}, Fd{ends[1]}};
}

Error last_error(std::string_view action) {
  const int error = errno;
  return {error == ENOENT ? ErrorCode::not_found : ErrorCode::system,
          fmt::format("cannot {}: {}", action, std::system_category().message(error)),
          remedy_for(error)};
}

bool write_all(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(fd, bytes.data(), bytes.size());
    if (written < 0 && !waited_for(fd, POLLOUT)) return false;
    if (written > 0) bytes.remove_prefix(written);
  }
  return true;
}

std::string read_some(int fd) {
  std::array<char, 65536> buffer;  // NOLINT(*-member-init): read() fills it.
  while (true) {
    const ssize_t count = ::read(fd, buffer.data(), buffer.size());
    if (count >= 0) return {buffer.data(), static_cast<std::size_t>(count)};
    if (!waited_for(fd, POLLIN)) return {};
  }
}

}  // namespace isobar::os
