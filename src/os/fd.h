#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"

namespace isobar::os {

/// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_{fd} {}
  Fd(Fd&& other) noexcept : fd_{other.release()} {}
  Fd& operator=(Fd other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }
  explicit operator bool() const { return fd_ >= 0; }

 private:
  int fd_ = -1;
};

struct Pipe {
  Fd read;
  Fd write;
};
Pipe make_pipe();

/// The failure in errno, of an attempt to `action`, with the usual remedy for it.
Error last_error(std::string_view action);

/// Returns the result of a system call, or throws last_error() if it is negative.
template <class Result>
Result check(Result result, std::string_view action) {
  if (result < 0) throw last_error(action);
  return result;
}

/// Blocks until all is written. False, with errno set, if it cannot be.
bool write_all(int fd, std::string_view bytes);

/// Blocks until there are bytes; empty at the end or on an error.
std::string read_some(int fd);

}  // namespace isobar::os
