#pragma once

#include <functional>
#include <memory>

#include "client/home.h"

namespace isobar::deploy {

struct SlurmRequest {
  std::uint32_t count = 1;                            ///< Of allocations, each on one node.
  std::vector<std::string> options;                   ///< For srun.
  std::function<void(const std::string&)> on_notice;  ///< From any thread.
};

/// Temporary hosts of the home's grid, in Slurm allocations. One that ends, as at its time limit,
/// is requested again. All are released when this object ends, or this process, however it does.
class Allocations {
 public:
  /// Waits until the first has joined. Throws Error if none can.
  Allocations(const client::Home& home, SlurmRequest request);
  ~Allocations();

  /// A selector for them, and for those to come.
  std::string where() const;

 private:
  struct Keeper;
  std::unique_ptr<Keeper> keeper_;
};

}  // namespace isobar::deploy
