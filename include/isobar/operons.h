#pragma once

#include "isobar/context.h"

namespace isobar::runtime {

struct Launch {
  std::filesystem::path program = "/proc/self/exe";  ///< Here. It has to make a Context.
  std::vector<std::string> arguments;
  Hosts on;
  std::size_t count = 0;      ///< Zero for one on each host that takes this user's work.
  Bytes memory;               ///< That each needs.
  bool is_installed = false;  ///< Each host has `program` already, so it is not staged.
  /// They may copy, run and start operons anywhere. If not, their key is good only where they run.
  bool lends_rights = false;
  Seconds lifetime = 30 * 24h;  ///< Of that key.
  Seconds patience = 60s;       ///< For all to have made their Context.
};

/// Processes on the hosts that should finish first, as a domain. Their output goes to this
/// process's. They are killed when this object or this process ends.
class Operons : public Domain {
 public:
  /// Returns once all can be reached.
  Operons(Context& context, const Launch& launch, const Listing& listing = {});
  ~Operons();

  std::size_t size() const;
  /// These two are by rank.
  const std::vector<Address>& addresses() const;
  const std::vector<std::string>& hosts() const;

  /// Until all have ended. Throws Error as soon as one has failed.
  void wait();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace isobar::runtime
