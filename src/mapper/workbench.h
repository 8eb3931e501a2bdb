#pragma once

#include "base/random.h"
#include "mapper/experimenter.h"

namespace isobar::mapper {

/// What every step of a survey works with.
struct Workbench {
  Chart& chart;
  Experimenter& experimenter;
  Random& random;
};

}  // namespace isobar::mapper
