#pragma once

#include "library/commands.h"

// What the grid does to start operons. Calls block, and throw Error.
namespace isobar::library {

/// A host for each of `count` processes that run side by side, or with zero for one on each.
std::vector<const directory::Host*> place_operons(client::Client& client, const Hosts& among,
                                                  std::size_t count, Bytes memory);

struct OperonKey {
  std::string nonce;
  Seconds lifetime{};
  bool is_good_anywhere = false;
};
/// A Passport's token for an operon on that host.
std::string lend_to_operon(client::Client& client, const directory::Host& host,
                           const OperonKey& key);

/// Lets those hosts fetch a program of this machine, through their caches, while it lasts.
class Staging {
 public:
  Staging(client::Client& client, const os::path& program,
          const std::vector<const directory::Host*>& hosts);
  Staging(const Staging&) = delete;
  ~Staging();

  const StagedProgram& program() const { return program_; }

 private:
  client::Client& client_;
  StagedProgram program_;
};

}  // namespace isobar::library
