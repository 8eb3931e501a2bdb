#pragma once

#include <span>
#include <string>
#include <string_view>

// The rules for the names in a copy. A path of an entry is relative, with `/` between its names.
namespace isobar::transfer {

/// What a source is called at the destination. Empty if it stands for a folder's contents.
std::string name_of_source(std::string_view path);

/// The folder, which may be empty, and the last name.
std::pair<std::string_view, std::string_view> split_path(std::string_view path);
std::string join_path(std::string_view folder, std::string_view name);
bool is_within(std::string_view path, std::string_view folder);

/// Whether a peer may send it: it has no empty name, no `.` or `..`, and none of Isobar's own.
bool is_safe_path(std::string_view path);

/// A hidden name for unfinished work on `subject`, which copies leave out.
std::string working_name(std::string_view subject, std::string_view ending);
bool is_working_name(std::string_view name);

/// By rsync's rules: a pattern matches the end of the path, or with a leading `/` all of it. With
/// a trailing `/` it matches only folders. `*` stops at a slash, and `**` does not.
bool is_excluded(std::string_view pattern, std::string_view path, bool is_folder);

}  // namespace isobar::transfer
