#pragma once

#include "agent/pass.h"
#include "transfer/cache.h"

namespace isobar::agent {

/// Keeps wares in the cache for as long as it lasts.
using Pins = std::shared_ptr<transfer::Shelf>;

/// The wares that this host offers under permits, until those are released or run out.
class Holdings {
 public:
  Holdings(Core& core, Passes& passes, std::shared_ptr<transfer::Cache> cache);

  /// What is put on it stays.
  Pins shelf_for(const Pass& pass);
  /// Makes these, which are on that shelf, outlast a restart.
  Task<> persist(PassPointer pass, std::vector<wire::Ware> wares);
  void erase(const Pass& pass);

 private:
  struct Held {
    Pins pins;
    WallTime expires;
    std::vector<os::path> files;
  };

  void erase_if(const std::function<bool(const std::string&, const Held&)>& is_over);
  Task<> expire();

  Core& core_;
  std::shared_ptr<transfer::Cache> cache_;
  os::path folder_ = cache_->folder() / "holdings";
  std::map<std::string, Held> held_;
};

/// Hands over what each file in the folder holds. One that `take` throws Error on is logged.
void read_each_file(const os::path& folder,
                    const std::function<void(const os::path&, const std::string&)>& take);

}  // namespace isobar::agent
