#pragma once

#include <optional>
#include <vector>

#include "agent/agent.h"
#include "directory/host.h"
#include "store/store.h"
#include "transport/certificates.h"

namespace isobar::agent {

/// A host's place in its grid.
struct Enrolment {
  transport::Credentials credentials;
  std::optional<transport::Credentials> issuer;
  std::vector<directory::Host> known_hosts;  ///< Itself too, if it has run before.
};

/// The name given, or else that of this machine's state in the home, or else the machine's own.
/// Throws Error where starting would found a second grid in one home.
std::string choose_name(const client::Home& home, const Settings& settings);

/// Fills in the settings that were left out from those of the last start.
void recall_settings(store::Store& store, Settings& settings);

/// Loads the host's identity. With none yet, joins by the token or, with no token, founds a grid.
Enrolment enrol(const client::Home& home, const Settings& settings, store::Store& store);

}  // namespace isobar::agent
