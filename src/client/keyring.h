#pragma once

#include <optional>
#include <span>
#include <vector>

#include "client/home.h"
#include "directory/host.h"
#include "transport/certificates.h"
#include "wire/model.pb.h"

// The files in a home's user folder.
namespace isobar::client {

/// None if the file does not exist.
std::optional<transport::Credentials> load_credentials(const os::path& file);
void save_credentials(const os::path& file, const transport::Credentials& credentials);

/// Agents to turn to when none runs here: a few of the live ones, the easiest to dial first.
wire::Contacts contacts_among(std::span<const directory::Host> hosts);
wire::Contacts load_contacts(const Home& home);
/// Writes only if that changes the file.
void save_contacts(const Home& home, const wire::Contacts& contacts);

}  // namespace isobar::client
