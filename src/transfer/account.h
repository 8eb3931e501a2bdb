#pragma once

#include <cstdint>
#include <optional>

namespace isobar::transfer {

/// While it lasts, this thread alone touches files as that account, if there is one. The thread
/// never gets its groups back, so it has to be a worker.
class AsAccount {
 public:
  explicit AsAccount(std::optional<std::uint32_t> uid);
  AsAccount(const AsAccount&) = delete;
  ~AsAccount();

 private:
  bool has_switched_;
};

}  // namespace isobar::transfer
