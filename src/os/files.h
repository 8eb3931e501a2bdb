#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/units.h"

namespace isobar::os {

using std::filesystem::path;

/// Throws Error if the file cannot be read or is larger than `limit`.
std::string read_file(const path& file, Bytes limit = {1 << 20});

/// Replaces the file all at once and durably, readable by this account alone.
void write_private_file(const path& file, std::string_view content);

/// Makes the folder and its missing parents, open to this account alone.
void make_private_folder(const path& folder);

}  // namespace isobar::os
