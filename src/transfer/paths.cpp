#include "transfer/paths.h"

#include <fmt/format.h>
#include <fnmatch.h>
#include <xxhash.h>

#include "base/text.h"

namespace isobar::transfer {
namespace {

constexpr std::string_view working_prefix = ".isobar-";
constexpr std::size_t working_name_size = working_prefix.size() + 16 + 5;

}  // namespace

std::pair<std::string_view, std::string_view> split_path(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return {"", path};
  return {path.substr(0, std::max<std::size_t>(slash, 1)), path.substr(slash + 1)};
}

std::string name_of_source(std::string_view path) {
  const std::string_view name = split_path(path).second;
  return std::string{name == "." || name == ".." || path == "~" ? "" : name};
}

std::string join_path(std::string_view folder, std::string_view name) {
  const bool needs_slash = !folder.empty() && !name.empty() && !folder.ends_with('/');
  return std::string{folder}.append(needs_slash ? "/" : "").append(name);
}

bool is_within(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (folder.empty() || path.size() == folder.size() || path[folder.size()] == '/');
}

bool is_safe_path(std::string_view path) {
  return path.find('\0') == std::string_view::npos &&
         std::ranges::none_of(split(path, '/'), [](std::string_view name) {
           return name.empty() || name == "." || name == ".." || is_working_name(name);
         });
}

std::string working_name(std::string_view subject, std::string_view ending) {
  return fmt::format("{}{:016x}.{}", working_prefix, XXH3_64bits(subject.data(), subject.size()),
                     ending);
}

bool is_working_name(std::string_view name) {
  return name.size() == working_name_size && name.starts_with(working_prefix) &&
         (name.ends_with(".part") || name.ends_with(".lock"));
}

bool is_excluded(std::string_view pattern, std::string_view path, bool is_folder) {
  if (pattern.ends_with('/')) {
    if (!is_folder) return false;
    pattern.remove_suffix(1);
  }
  const bool is_anchored = pattern.starts_with('/');
  const std::string glob{pattern.substr(is_anchored ? 1 : 0)};
  const int flags = glob.find("**") == std::string::npos ? FNM_PATHNAME : 0;
  const std::string whole{path};
  if (glob.starts_with("**/") && is_excluded(glob.substr(2), path, is_folder)) return true;
  for (std::size_t start = 0;; ++start) {
    if (::fnmatch(glob.c_str(), whole.c_str() + start, flags) == 0) return true;
    start = whole.find('/', start);
    if (is_anchored || start == std::string::npos) return false;
  }
}

}  // namespace isobar::transfer
