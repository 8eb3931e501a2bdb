#pragma once

#include <functional>

#include "client/home.h"
#include "deploy/programs.h"
#include "deploy/seeds.h"
#include "deploy/shell.h"
#include "wire/deploy.pb.h"

namespace isobar::deploy {

using Target = wire::Deployment::Target;

/// This end of a conversation with `isobar install` on one host. Calls block, and throw Error.
class Remote {
 public:
  /// With `is_throwaway`, the host's whole home is removed when the conversation ends.
  Remote(const Target& target, bool is_throwaway);
  /// In a Slurm allocation, with a throwaway home. Its name is `prefix` and the job's number.
  Remote(std::vector<std::string> srun, const std::string& prefix, std::stop_token stop);

  const std::string& name() const { return name_; }
  /// The value of one of its shell's variables.
  std::string variable(const char* name);

  /// These start the installer and return what it finds. The first copies the program if need be.
  wire::InstallReport install(Programs& programs, Seeds* seeds = nullptr);
  /// None if `isobar up` has put nothing there.
  std::optional<wire::InstallReport> use_installed();

  wire::InstallReport ask(const wire::InstallOrder& order);
  /// Waits a moment. False once the conversation has ended.
  bool idle() { return shell_.idle(); }
  void hang_up() { shell_.end_input(); }

 private:
  void greet(const std::string& home, bool is_throwaway);
  bool has_program();
  bool fetch_from(const Seeder& seed, Programs& programs);
  void send(const std::string& packed, bool will_offer);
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
