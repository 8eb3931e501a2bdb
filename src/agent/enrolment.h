#pragma once

#include <optional>
#include <vector>

#include "agent/settings.h"
#include "client/home.h"
#include "store/store.h"
#include "transport/certificates.h"
#include "wire/control.pb.h"

namespace isobar::agent {

/// A host's place in its grid.
struct Enrolment {
  transport::Credentials credentials;
  std::optional<KeyId> owner_key;
  std::optional<transport::Credentials> issuer;
  std::vector<directory::Host> known_hosts;  ///< Itself too, if it has run before.
  std::vector<std::string> decrees;          ///< As they were signed.
};

/// The name given, or else that of this machine's state in the home, or else the machine's own.
/// Throws Error where starting would found a second grid in one home.
std::string choose_name(const client::Home& home, const Settings& settings);

/// None if the host has not joined a grid.
std::optional<Enrolment> load_enrolment(store::Store& store);
/// Stores what a token bought for the holder of `key`.
Enrolment accept_welcome(store::Store& store, const transport::Key& key,
                         const wire::Welcome& welcome);

/// Loads the host's identity. With none yet, joins by the token or, with no token, founds a grid.
/// Throws Error if a copy of the state is in use at none of `own_addresses`.
Enrolment enrol(const client::Home& home, const Settings& settings, store::Store& store,
                const std::vector<std::string>& own_addresses);

}  // namespace isobar::agent
