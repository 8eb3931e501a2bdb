#pragma once

#include <string>

#include "base/units.h"

namespace isobar::lab {

/// Carries Ethernet frames both ways between two interfaces, late and lossily, on a thread that
/// lasts as long as the process. It stands in for netem, which not every kernel has.
void start_delay_line(const std::string& one_end, const std::string& other_end, Seconds delay,
                      double loss);

}  // namespace isobar::lab
