#pragma once

#include <functional>

#include "client/home.h"
#include "deploy/programs.h"
#include "deploy/shell.h"
#include "wire/deploy.pb.h"

namespace isobar::deploy {

using Target = wire::Deployment::Target;

/// This end of a conversation with `isobar install` on one host. Calls block, and throw Error.
class Remote {
 public:
  /// With `is_throwaway`, the host's whole home is removed when the conversation ends.
  Remote(const Target& target, bool is_throwaway);

  /// These start the installer and return what it finds. The first copies the program if need be.
  wire::InstallReport install(Programs& programs);
  /// None if `isobar up` has put nothing there.
  std::optional<wire::InstallReport> use_installed();

  wire::InstallReport ask(const wire::InstallOrder& order);
  void hang_up() { shell_.end_input(); }

 private:
  wire::InstallReport start_installer();

  std::string name_;
  Shell shell_;
  std::string system_;
};

wire::Deployment load_deployment(const client::Home& home);
void save_deployment(const client::Home& home, const wire::Deployment& deployment);

/// Calls `work` with each number below `count`, a few dozen at once.
void side_by_side(std::size_t count, const std::function<void(std::size_t)>& work);

}  // namespace isobar::deploy
