#include "transfer/destination.h"

#include <cerrno>
#include <climits>

#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"
#include "transfer/paths.h"
#include "wire/messages.h"

namespace isobar::transfer {
namespace {

constexpr int as_place = O_PATH | O_DIRECTORY | O_CLOEXEC;
constexpr int as_listing = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;

bool is_folder(const wire::Entry& entry) { return entry.kind() == wire::Entry::FOLDER; }

}  // namespace

std::array<timespec, 2> times_of(const wire::Entry& entry) {
  return {{{0, UTIME_OMIT}, {entry.modified_s(), entry.modified_ns()}}};
}

Destination::Destination(Station& station, const wire::Offer& first) : station_{station} {
  check_allowed(first.entries(0));
  folders_ = Folders{open_root(first)};
  if (is_root_new_) new_folder_ = "";
  if (!order_.is_dry_run()) take_lock(first);
}

void Destination::check_allowed(const wire::Entry& entry) const {
  const std::string_view top = std::string_view{entry.path()}.substr(0, entry.path().find('/'));
  const bool was_asked_for = std::ranges::any_of(
      order_.names(), [&](const std::string& name) { return name.empty() || name == top; });
  const bool is_safe = entry.path().empty() ? is_folder(entry) : is_safe_path(entry.path());
  const bool is_the_one_file = entry.path() == top && !is_folder(entry);
  if (was_asked_for && is_safe && (new_name_.empty() || is_the_one_file) &&
      wire::Entry::Kind_IsValid(entry.kind()) && entry.size_bytes() <= LLONG_MAX)
    return;
  throw Error{ErrorCode::protocol,
              "the source sent " + quoted(entry.path()) + ", which was not asked for",
              "tell the grid's admin: that host cannot be trusted"};
}

os::Fd Destination::open_root(const wire::Offer& first) {
  const wire::Entry& top = first.entries(0);
  const std::uint32_t mode = top.path().empty() ? top.mode() | S_IRWXU : ACCESSPERMS;
  root_path_ = order_.path();
  if (!order_.subfolder().empty()) {
    make_root(root_path_, ACCESSPERMS);
    root_path_ = join_path(root_path_, order_.subfolder());
    if (order_.is_dry_run() && is_root_new_) return {};
    return make_root(root_path_, mode);
  }
  if (order_.needs_folder() || order_.names_size() > 1 || is_folder(top) ||
      name_of_source(root_path_).empty() || open_named(root_path_, as_place, station_.is_guest))
    return make_root(root_path_, mode);
  const auto [folder, name] = split_path(order_.path());
  root_path_ = folder;
  new_name_ = name;
  os::Fd root = open_named(root_path_, as_place, station_.is_guest);
  if (!root) throw file_error("write to the folder", root_path_);
  return root;
}

os::Fd Destination::make_root(const std::string& path, std::uint32_t mode) {
  os::Fd root = open_named(path, as_place, station_.is_guest);
  is_root_new_ = !root && errno == ENOENT;
  if (is_root_new_) {
    const auto [above, name] =
        split_path(std::string_view{path}.substr(0, path.find_last_not_of('/') + 1));
    const os::Fd parent = open_named(std::string{above}, as_place, station_.is_guest);
    if (parent && order_.is_dry_run()) return {};
    if (!parent ||
        (::mkdirat(parent.get(), std::string{name}.c_str(), mode) < 0 && errno != EEXIST))
      throw file_error("make the folder", path);
    root = open_named(path, as_place, station_.is_guest);
  }
  if (!root) throw file_error("write to the folder", path);
  return root;
}

// A tree is locked from inside, so that it is one destination however it was named.
void Destination::take_lock(const wire::Offer& first) {
  const wire::Entry& top = first.entries(0);
  if (order_.names_size() > 1) {
    lock_.emplace(folders_.open(""), fmt::format("{}", fmt::join(order_.names(), "/")),
                  station_.order, root_path_);
  } else if (is_folder(top)) {
    make_folder(top);
    locked_folder_ = top.path();
    const int folder = folders_.open(top.path());
    if (folder < 0) throw file_error("write to", shown(top));
    lock_.emplace(folder, "", station_.order, shown(top));
  } else {
    const Place place = place_of(top);
    lock_.emplace(place.folder, place.name, station_.order, shown(top));
  }
  station_.tally.edit([&](wire::CopyState& state) { state.set_twin(lock_->twin()); });
}

std::string Destination::shown(const wire::Entry& entry) const {
  const std::string path = join_path(root_path_, new_name_.empty() ? entry.path() : new_name_);
  return path.empty() ? "." : path;
}

bool Destination::is_in_new_folder(const wire::Entry& entry) const {
  return new_folder_ && is_within(entry.path(), *new_folder_);
}

bool Destination::is_in_failed_folder(const wire::Entry& entry) const {
  return failed_folder_ && is_within(entry.path(), *failed_folder_);
}

Destination::Place Destination::place_of(const wire::Entry& entry) {
  const auto [folder, name] = split_path(entry.path());
  const int parent = folders_.open(folder);
  if (parent < 0) throw file_error("write to", shown(entry));
  return {parent, new_name_.empty() ? std::string{name.empty() ? "." : name} : new_name_};
}

std::optional<Stat> Destination::status_of(const wire::Entry& entry) {
  // Several sources may bring the same folder, so with them it is never known to be empty.
  if (is_in_new_folder(entry) && (order_.is_dry_run() || order_.names_size() == 1))
    return std::nullopt;
  const Place place = place_of(entry);
  Stat status{};
  if (::fstatat(place.folder, place.name.c_str(), &status, AT_SYMLINK_NOFOLLOW) < 0) {
    if (errno == ENOENT) return std::nullopt;
    throw file_error("write to", shown(entry));
  }
  if (is_folder(entry) ? S_ISDIR(status.st_mode)
                       : S_ISREG(status.st_mode) || S_ISLNK(status.st_mode))
    return status;
  throw Error{ErrorCode::refused,
              fmt::format("{} exists and is not a {}", quoted(shown(entry)),
                          is_folder(entry) ? "folder" : "file"),
              "choose another destination, or move it away"};
}

void Destination::note_change(const wire::Entry& entry) {
  station_.tally.edit([&](wire::CopyState& state) {
    state.add_changes(shown(entry) + (is_folder(entry) ? "/" : ""));
  });
}

void Destination::make_folder(const wire::Entry& entry) try {
  has_tree_ = true;
  if (std::exchange(locked_folder_, std::nullopt) == entry.path()) return;
  // A folder that the user named and that was there, such as /tmp, keeps its own mode.
  if (entry.path().empty()) {
    if (is_root_new_ && !order_.is_dry_run()) open_folders_.push_back(entry);
    return;
  }
  const std::optional<Stat> status = status_of(entry);
  if (!status && !is_in_new_folder(entry)) new_folder_ = entry.path();
  if (order_.is_dry_run()) return status ? void() : note_change(entry);
  const Place place = place_of(entry);
  if (!status && ::mkdirat(place.folder, place.name.c_str(), S_IRWXU) < 0 && errno != EEXIST)
    throw file_error("make the folder", shown(entry));
  if (status && (status->st_mode & S_IRWXU) != S_IRWXU) {
    const os::Fd folder{::openat(place.folder, place.name.c_str(), as_listing)};
    ::fchmod(folder.get(), status->st_mode | S_IRWXU);
  }
  open_folders_.push_back(entry);
} catch (const Error&) {
  failed_folder_ = entry.path();
  throw;
}

bool Destination::make_link(const wire::Entry& entry) {
  if (status_of(entry)) {
    const Place place = place_of(entry);
    std::string target(PATH_MAX, '\0');
    const ssize_t size = ::readlinkat(place.folder, place.name.c_str(), target.data(), PATH_MAX);
    if (size >= 0 && target.substr(0, size) == entry.target()) return false;
  }
  if (order_.is_dry_run()) {
    note_change(entry);
    return true;
  }
  const auto [folder, name] = place_of(entry);
  const std::string part = working_name(name + "/", "part");
  ::unlinkat(folder, part.c_str(), 0);
  if (::symlinkat(entry.target().c_str(), folder, part.c_str()) < 0)
    throw file_error("make the link", shown(entry));
  ::utimensat(folder, part.c_str(), times_of(entry).data(), AT_SYMLINK_NOFOLLOW);
  if (::renameat(folder, part.c_str(), folder, name.c_str()) < 0)
    throw file_error("make the link", shown(entry));
  return true;
}

// Only its owner may set these, and a folder of someone else's is none the worse without.
void Destination::close_folder(const wire::Entry& entry) try {
  const Place place = place_of(entry);
  const os::Fd folder{::openat(place.folder, place.name.c_str(), as_listing)};
  ::fchmod(folder.get(), entry.mode() & ALLPERMS);
  ::futimens(folder.get(), times_of(entry).data());
} catch (const Error& error) {
  station_.tally.add_fault(error);
}

void Destination::close_folders(const wire::Entry& latest) {
  const auto is_open = [&](const wire::Entry& folder) {
    return is_within(latest.path(), folder.path());
  };
  const auto complete = std::ranges::stable_partition(open_folders_, is_open);
  for (auto folder = complete.end(); folder != complete.begin();) close_folder(*--folder);
  open_folders_.erase(complete.begin(), complete.end());
}

void Destination::finish() {
  if (order_.is_dry_run() || is_shared()) return;
  lock_.reset();
  const os::Fd root{::openat(folders_.open(""), ".", as_listing)};
  for (; !open_folders_.empty(); open_folders_.pop_back()) close_folder(open_folders_.back());
  const bool has_new_folders = has_tree_ || is_root_new_;
  if (root && (has_new_folders ? ::syncfs(root.get()) : ::fsync(root.get())) < 0 && errno != EINVAL)
    throw file_error("write to", root_path_);
}

}  // namespace isobar::transfer
