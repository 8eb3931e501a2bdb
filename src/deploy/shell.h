#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "execution/process.h"
#include "os/machine.h"

namespace isobar::deploy {

/// Opens each line that is meant for us, among whatever else a login prints.
inline constexpr std::string_view marker = "isobar-says:";

/// A conversation with `sh` on a host. All goes by its standard input, so that nothing shows in a
/// command line and the account's own shell has nothing to interpret. Calls block, and throw Error.
class Shell {
 public:
  /// `ssh` ends with the destination. With none, the shell runs on this machine.
  explicit Shell(const std::vector<std::string>& ssh);
  /// Through a command that waits in a queue, until `stop`. It gets an interrupt if we die, or give
  /// up before it has answered.
  Shell(std::vector<std::string> srun, std::stop_token stop);
  /// Ends its input, and waits a while for it to tidy up.
  ~Shell();

  void say(std::string_view bytes);
  /// What follows the marker on the next line that has one.
  std::string hear();
  /// Drops what it prints for a while. False once it has ended.
  bool idle();
  void end_input() { input_ = {}; }

 private:
  void start(execution::Launch launch);
  /// Waits for output or, if `is_writing`, for room. False once the shell has ended.
  bool wait(bool is_writing, Instant deadline);
  Error failure(bool has_ended) const;

  os::Fd input_;
  os::Fd output_;
  std::optional<execution::Process> process_;
  std::string heard_;
  std::string command_;
  std::optional<std::stop_token> queue_stop_;
  bool has_answered_ = false;
};

}  // namespace isobar::deploy
