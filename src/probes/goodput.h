#pragma once

#include <span>
#include <vector>

#include "base/units.h"

namespace isobar::probes {

/// How much of a flow had been delivered at rising times.
struct Curve {
  std::vector<Seconds> times;
  std::vector<Bytes> delivered;

  /// In bits, drawn straight between the moments at which it moved.
  double at(Seconds time) const;
};

struct Goodput {
  std::vector<Bandwidth> rates;
  bool is_steady = false;  ///< The sum hardly moves within the window.
};

/// The rates of flows that ran together, over the `window` before `end`.
///
/// Their sum is the median over sliding half-windows, which a stall or a burst does not move. TCP's
/// shares swing too much for a median each, so the sum is divided in proportion to their means.
Goodput estimate_goodput(std::span<const Curve> curves, Seconds end, Seconds window);

}  // namespace isobar::probes
