#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace isobar {

inline constexpr std::size_t most_listed_hosts = 65536;

/// Names of hosts, sites and users: 1 to 64 letters, digits, `.`, `_` and `-`, not led by `.` or
/// `-`.
bool is_valid_name(std::string_view name);

/// Throws unless `name` is valid. `kind` says what it names, such as "host".
void check_name(std::string_view name, std::string_view kind);

/// Cuts at the commas and spaces outside brackets.
std::vector<std::string_view> split_host_list(std::string_view list);

/// Expands `n[01-08],gpu2` in order, without repeats. Throws Error on a malformed list.
std::vector<std::string> expand_host_list(std::string_view list);

/// Writes names with ranges, sorted; the inverse of expand_host_list.
std::string fold_host_list(std::vector<std::string> names);

/// Orders names as people do: n2 before n10.
bool natural_less(std::string_view a, std::string_view b);

}  // namespace isobar
