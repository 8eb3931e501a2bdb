#pragma once

#include <string>

#include "forecast/forecaster.h"

namespace isobar::formats {

std::string history_to_json(const forecast::Series& series);

}  // namespace isobar::formats
