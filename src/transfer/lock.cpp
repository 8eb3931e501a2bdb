#include "transfer/lock.h"

#include <cerrno>
#include <thread>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/text.h"
#include "os/machine.h"
#include "transfer/folders.h"
#include "transfer/paths.h"

namespace isobar::transfer {
namespace {

// Long enough for a copy that was just killed to let go.
constexpr Seconds lock_patience = 500ms;

}  // namespace

Error destination_in_use(std::string_view shown) {
  return {ErrorCode::busy, "another copy is writing to " + quoted(shown),
          "wait for it to end, or choose another destination"};
}

Lock::Lock(int folder, std::string_view subject, const wire::Copy& order, const std::string& shown)
    : folder_{os::check(::fcntl(folder, F_DUPFD_CLOEXEC, 0), "open a folder")},
      name_{working_name(subject, "lock")} {
  for (const Instant deadline = os::now() + lock_patience; !try_to_take(order, shown);) {
    if (os::now() > deadline) throw destination_in_use(shown);
    std::this_thread::sleep_for(5ms);
  }
}

bool Lock::try_to_take(const wire::Copy& order, const std::string& shown) {
  os::Fd file{::openat(folder_.get(), name_.c_str(),
                       O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, S_IRUSR | S_IWUSR)};
  if (!file) throw file_error("write to", shown);
  if (::flock(file.get(), LOCK_EX | LOCK_NB) < 0) {
    if (errno != EWOULDBLOCK) throw file_error("lock", shown);
    const std::string holder = os::read_some(file.get());
    if (holder.starts_with(order.round())) twin_ = printable(holder.substr(order.round().size()));
    return !twin_.empty();
  }
  // Its last holder may have removed it meanwhile, and a second name would be someone's trap.
  Stat status{};
  if (::fstat(file.get(), &status) < 0 || status.st_nlink != 1) return false;
  file_ = std::move(file);
  if (::ftruncate(file_.get(), 0) == 0 && os::write_all(file_.get(), order.round() + order.host()))
    return true;
  const Error failure = file_error("write to", shown);
  ::unlinkat(folder_.get(), name_.c_str(), 0);
  throw Error{failure};
}

Lock::~Lock() {
  if (file_) ::unlinkat(folder_.get(), name_.c_str(), 0);
}

}  // namespace isobar::transfer
