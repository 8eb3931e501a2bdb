#include "transfer/account.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "os/fd.h"

namespace isobar::transfer {

// By bare system calls, since the library's would change every thread. The real and saved ids
// stay, so the account cannot signal or trace this thread.
AsAccount::AsAccount(std::optional<std::uint32_t> uid) : has_switched_{uid.has_value()} {
  if (!uid) return;
  const char* const action = "switch to the user's account";
  os::check(::syscall(SYS_setgroups, 0, nullptr), action);
  os::check(::syscall(SYS_setresgid, -1, *uid, -1), action);
  os::check(::syscall(SYS_setresuid, -1, *uid, -1), action);
}

AsAccount::~AsAccount() {
  if (!has_switched_) return;
  ::syscall(SYS_setresuid, -1, ::getuid(), -1);
  ::syscall(SYS_setresgid, -1, ::getgid(), -1);
}

}  // namespace isobar::transfer
