#include "transfer/folders.h"

#include <cerrno>

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"
#include "transfer/paths.h"

namespace isobar::transfer {

os::Fd open_named(const std::string& path, int flags, bool is_guest) {
  const char* const name = path.empty() ? "." : path.c_str();
  if (!is_guest) return os::Fd{::open(name, flags | O_CLOEXEC)};
  open_how how{.flags = static_cast<std::uint64_t>(flags | O_CLOEXEC),
               .resolve = RESOLVE_NO_MAGICLINKS};
  return os::Fd{static_cast<int>(::syscall(SYS_openat2, AT_FDCWD, name, &how, sizeof how))};
}

Error file_error(std::string_view verb, std::string_view path) {
  const int error = errno;
  const std::string action = fmt::format("{} {}", verb, quoted(path));
  errno = error;
  return os::last_error(action);
}

bool is_as_offered(const Stat& status, const wire::Entry& entry) {
  return S_ISREG(status.st_mode) && std::cmp_equal(status.st_size, entry.size_bytes()) &&
         status.st_mtim.tv_sec == entry.modified_s() &&
         status.st_mtim.tv_nsec == entry.modified_ns();
}

int Folders::open(std::string_view path) {
  if (path.empty()) return root_.get();
  if (last_ && path == last_path_) return last_.get();
  const bool descends = last_ && is_within(path, last_path_);
  int from = descends ? last_.get() : root_.get();
  for (const std::string_view name :
       split(path.substr(descends ? last_path_.size() + 1 : 0), '/')) {
    from = ::openat(from, std::string{name}.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    last_ = os::Fd{from};
    if (from < 0) return from;
  }
  last_path_ = path;
  return from;
}

}  // namespace isobar::transfer
