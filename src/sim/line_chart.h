#pragma once

#include <string>
#include <vector>

namespace isobar::sim {

struct ChartPoint {
  double x = 0;
  double y = 0;
  double low = 0;  ///< With `high`, a band around the line.
  double high = 0;
};

struct ChartLine {
  std::string label;
  std::vector<ChartPoint> points;
};

/// An SVG picture of lines whose y is from 0 to 1.
std::string draw_chart(std::vector<ChartLine> lines, std::string_view x_label,
                       std::string_view y_label);

}  // namespace isobar::sim
