#include "execution/warden.h"

#include <csignal>
#include <set>

#include <fcntl.h>
#include <unistd.h>

#include "execution/family.h"
#include "execution/process.h"

namespace isobar::execution {
namespace {

struct Warden {
  std::optional<Process> process;
  os::Fd pipe;

  /// A negative session has ended.
  bool tell(pid_t session) const { return ::write(pipe.get(), &session, sizeof session) > 0; }
} warden;

}  // namespace

Warded::Warded(pid_t session) : session_{session} {
  if (warden.tell(session)) return;
  os::Pipe pipe = os::make_pipe();
  ::fcntl(pipe.write.get(), F_SETFL, O_NONBLOCK);
  warden.process.emplace(Launch{.words = {"/proc/self/exe", warden_command},
                                .folders = {"/"},
                                .stdio = {pipe.read.get(), pipe.read.get(), pipe.read.get()},
                                .is_detached = true});
  warden.pipe = std::move(pipe.write);
  warden.tell(session);
}

Warded::~Warded() { warden.tell(-session_); }

void ward_sessions(int pipe) {
  std::set<pid_t> sessions;
  for (pid_t session = 0; ::read(pipe, &session, sizeof session) == sizeof session;) {
    sessions.erase(-session);
    if (session > 0) sessions.insert(session);
  }
  if (sessions.empty()) return;
  // Stopped first, so that none is started, or loses its parent, between the two looks.
  for (const int number : {SIGSTOP, SIGKILL}) {
    for (const pid_t member : members_of(sessions)) ::kill(member, number);
  }
}

}  // namespace isobar::execution
