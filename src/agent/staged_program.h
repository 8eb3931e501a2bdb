#pragma once

#include "agent/depot.h"

namespace isobar::agent {

/// The program that a command brings along, in a folder of its own for as long as this lasts.
class StagedProgram {
 public:
  StagedProgram() = default;
  StagedProgram(const StagedProgram&) = delete;
  ~StagedProgram();

  /// Does nothing if the command brings none.
  Task<> lay(Core& core, Depot& depot, const wire::Verified& request,
             std::optional<std::uint32_t> uid);
  void put_first_in(std::vector<std::string>& words) const;

 private:
  os::path file_;
  Pins pins_;
};

}  // namespace isobar::agent
