#pragma once

#include "transfer/cache.h"
#include "transfer/source.h"

namespace isobar::transfer {

/// Offers the wares of an order as the files that they once were.
class WareSource final : public Source {
 public:
  /// Throws Error if a folder was not asked for with -r.
  WareSource(const wire::Copy::Sending& order, Shelf& shelf, std::stop_token stop);

  std::optional<Found> next() override;
  os::Fd open(int source, const wire::Entry& entry) override;
  void check_unchanged(int source, const wire::Entry& entry, int file) const override;

 private:
  Shelf& shelf_;
  std::stop_token stop_;
  int source_ = -1;
  wire::Offer listing_;
  int next_ = 0;
  std::optional<std::string> excluded_;
  Stamp opened_;
};

}  // namespace isobar::transfer
