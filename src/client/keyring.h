#pragma once

#include <optional>
#include <span>
#include <vector>

#include "client/home.h"
#include "directory/host.h"
#include "transport/dial.h"

// The files in a home's user folder.
namespace isobar::client {

/// None if the file does not exist.
std::optional<transport::Credentials> load_credentials(const os::path& file);
void save_credentials(const os::path& file, const transport::Credentials& credentials);

/// Agents to turn to when none runs here.
std::vector<transport::Destination> load_contacts(const Home& home);
/// Keeps a few of the live hosts, and writes only if that changes the file.
void save_contacts(const Home& home, std::span<const directory::Host> hosts);

}  // namespace isobar::client
