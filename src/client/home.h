#pragma once

#include <string>
#include <vector>

#include "os/files.h"

namespace isobar::client {

/// The layout of ISOBAR_HOME. Homes are often shared over NFS, so each host has its own folder,
/// apart from the user's credentials.
class Home {
 public:
  explicit Home(const os::path& root) : root_{std::filesystem::absolute(root)} {}
  /// ISOBAR_HOME, or else ~/.isobar.
  static Home from_environment();

  const os::path& root() const { return root_; }
  os::path user_folder() const { return root_ / "user"; }
  os::path credentials_file() const { return user_folder() / "credentials"; }
  os::path authority_file() const { return user_folder() / "authority"; }
  os::path contacts_file() const { return user_folder() / "contacts"; }
  /// It exists only while a grid is being founded.
  os::path founding_file() const { return user_folder() / "founding"; }
  os::path deployment_file() const { return user_folder() / "deployment"; }

  os::path host_folder(const std::string& name) const { return root_ / "hosts" / name; }
  os::path database_file(const std::string& name) const { return host_folder(name) / "state.db"; }
  os::path socket_file(const std::string& name) const { return host_folder(name) / "agent.sock"; }
  /// These two exist where `isobar up` started the agent.
  os::path program_link(const std::string& name) const { return host_folder(name) / "isobar"; }
  os::path log_file(const std::string& name) const { return host_folder(name) / "agent.log"; }

  /// Records that the host of this name is in a grid, and runs on this machine.
  void claim_host(const std::string& name) const;
  bool is_on_this_machine(const std::string& name) const;
  /// The hosts that have joined from this home, those of this machine first.
  std::vector<std::string> host_names() const;

 private:
  os::path machine_file(const std::string& name) const { return host_folder(name) / "machine"; }

  os::path root_;
};

}  // namespace isobar::client
