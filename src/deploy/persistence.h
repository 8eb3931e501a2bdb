#pragma once

#include <functional>
#include <string>

#include "client/home.h"

// Starting an agent again after a reboot, with no root.
namespace isobar::deploy {

/// Has systemd or else cron start the host's agent, and returns which. `stop_agent` is called
/// before systemd takes over. Throws Error, with the reasons, if neither can.
std::string persist(const client::Home& home, const std::string& name,
                    const std::function<void()>& stop_agent);

bool is_persisted(const client::Home& home, const std::string& name);
void undo_persistence(const client::Home& home, const std::string& name);

}  // namespace isobar::deploy
