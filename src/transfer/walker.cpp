#include "transfer/walker.h"

#include <cerrno>
#include <climits>

#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"
#include "transfer/paths.h"

namespace isobar::transfer {
namespace {

constexpr std::size_t deepest_folder = 512;
constexpr int for_reading = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;

wire::Entry entry_for(std::string path, const Stat& status) {
  wire::Entry entry;
  entry.set_path(std::move(path));
  entry.set_mode(status.st_mode & ALLPERMS);
  entry.set_modified_s(status.st_mtim.tv_sec);
  entry.set_modified_ns(static_cast<std::uint32_t>(status.st_mtim.tv_nsec));
  if (S_ISREG(status.st_mode)) {
    entry.set_size_bytes(status.st_size);
    entry.set_is_sparse(status.st_blocks * S_BLKSIZE < status.st_size);
  } else {
    entry.set_kind(S_ISDIR(status.st_mode) ? wire::Entry::FOLDER : wire::Entry::LINK);
  }
  return entry;
}

}  // namespace

Walker::Walker(const wire::Copy::Sending& order, bool is_guest, OnFault on_fault)
    : Source{order}, is_guest_{is_guest}, on_fault_{std::move(on_fault)} {
  for (int source = 0; source < order.paths_size(); ++source) {
    Stat status{};
    ::fstat(open_source(source, O_PATH).get(), &status);
    if (S_ISDIR(status.st_mode)) check_may_be_folder(source);
  }
}

os::Fd Walker::open_source(int source, int flags) const {
  const std::string& path = order_.paths(source);
  os::Fd fd = open_named(path, flags | (order_.is_recursive() ? O_NOFOLLOW : 0), is_guest_);
  if (!fd) throw file_error("read", path);
  return fd;
}

void Walker::check_unchanged(int source, const wire::Entry& entry, int file) const {
  Stat status{};
  char byte = 0;
  // Files under /proc claim to be empty.
  if (::fstat(file, &status) < 0 || !is_as_offered(status, entry) ||
      (status.st_size == 0 && ::pread(file, &byte, 1, 0) > 0))
    throw changed(source, entry);
}

std::optional<Walker::Found> Walker::next() {
  while (!levels_.empty() || source_ + 1 < order_.paths_size()) {
    try {
      if (levels_.empty()) {
        if (auto found = visit_source()) return found;
        continue;
      }
      DIR* const listing = levels_.back().listing.get();
      errno = 0;
      const dirent* const item = ::readdir(listing);
      if (item == nullptr) {
        if (errno != 0) on_fault_(file_error("list", shown(source_, levels_.back().path)));
        levels_.pop_back();
        continue;
      }
      const std::string_view name = item->d_name;
      if (name == "." || name == ".." || is_working_name(name)) continue;
      if (auto found = visit(::dirfd(listing), item->d_name, join_path(levels_.back().path, name)))
        return found;
    } catch (const Error& error) {
      on_fault_(error);
    }
  }
  return std::nullopt;
}

std::optional<Walker::Found> Walker::visit_source() {
  const os::Fd source = open_source(++source_, O_PATH);
  return visit(source.get(), "", name_of_source(order_.paths(source_)));
}

std::optional<Walker::Found> Walker::visit(int folder, const char* name, std::string path) {
  Stat status{};
  if (::fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) < 0)
    throw file_error("read", shown(source_, path));
  const bool is_folder = S_ISDIR(status.st_mode);
  if (excludes(path, is_folder)) return std::nullopt;
  if (!is_folder && !S_ISREG(status.st_mode) && !S_ISLNK(status.st_mode)) {
    throw Error{ErrorCode::incomplete,
                quoted(shown(source_, path)) + " is a device, a pipe or a socket",
                "leave it out with --exclude"};
  }
  if (is_folder) enter(folder, *name == '\0' ? "." : name, path);
  Found found{entry_for(std::move(path), status), source_};
  if (S_ISLNK(status.st_mode)) {
    std::string target(PATH_MAX, '\0');
    const ssize_t size = ::readlinkat(folder, name, target.data(), target.size());
    if (size < 0) throw file_error("read", shown(source_, found.entry.path()));
    found.entry.set_target(target.substr(0, size));
  }
  return found;
}

void Walker::enter(int folder, const char* name, const std::string& path) {
  if (levels_.size() >= deepest_folder) {
    throw Error{ErrorCode::incomplete, quoted(shown(source_, path)) + " lies too deep",
                "copy it on its own"};
  }
  os::Fd fd{::openat(folder, name, for_reading | O_DIRECTORY | O_NOFOLLOW)};
  DIR* const listing = fd ? ::fdopendir(fd.get()) : nullptr;
  if (listing == nullptr) throw file_error("list", shown(source_, path));
  fd.release();
  levels_.push_back({{listing, ::closedir}, path});
}

os::Fd Walker::open(int source, const wire::Entry& entry) {
  const std::size_t own = name_of_source(order_.paths(source)).size();
  if (entry.path().size() == own) return open_source(source, for_reading);
  if (source != opened_source_) {
    opened_ = Folders{open_source(source, O_PATH | O_DIRECTORY)};
    opened_source_ = source;
  }
  const auto [folder, name] =
      split_path(std::string_view{entry.path()}.substr(own == 0 ? 0 : own + 1));
  const int parent = opened_.open(folder);
  os::Fd file{parent < 0 ? -1
                         : ::openat(parent, std::string{name}.c_str(), for_reading | O_NOFOLLOW)};
  if (!file) throw file_error("read", shown(source, entry.path()));
  return file;
}

}  // namespace isobar::transfer
