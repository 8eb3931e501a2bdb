#pragma once

#include "mapper/workbench.h"

namespace isobar::mapper {

/// Once the links are charted, finds what else decides a flow's rate: the window of one stream,
/// links that limit each stream alone, and any regular unfairness.
void learn_habits(Workbench bench);

}  // namespace isobar::mapper
