#pragma once

#include <string>
#include <string_view>

#include "forecast/thinning.h"

namespace isobar::cli {

/// A line chart in Braille dots with labelled axes, `width` characters wide. Each column of dots
/// spans the least to the greatest of its points, so no spike is lost; gaps stay blank.
std::string plot(std::span<const forecast::Point> points, std::string_view unit, std::size_t width);

/// That of the terminal, within reason; 80 if the output goes elsewhere.
std::size_t plot_width();

}  // namespace isobar::cli
