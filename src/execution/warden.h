#pragma once

#include <sys/types.h>

// One warden, started on first need, kills a process's commands if that process dies.
namespace isobar::execution {

/// The word after the program's name that starts it.
inline constexpr const char* warden_command = "ward-commands";

/// While it lasts, the warden knows of the session that a child leads. For one thread only.
class Warded {
 public:
  explicit Warded(pid_t session);
  Warded(const Warded&) = delete;
  ~Warded();

 private:
  pid_t session_;
};

/// Reads of sessions until the pipe is closed, and then kills those that have not ended.
void ward_sessions(int pipe);

}  // namespace isobar::execution
