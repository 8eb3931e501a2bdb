#include "sim/line_chart.h"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include "formats/exports.h"

namespace isobar::sim {
namespace {

constexpr double plot_left = 56;
constexpr double plot_top = 16;
constexpr double plot_width = 440;
constexpr double plot_height = 280;
constexpr std::size_t most_marked_points = 40;
// Okabe and Ito's, which the colour-blind can tell apart.
constexpr auto line_colours =
    std::to_array({"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"});

/// 1, 2 or 5 times a power of ten, for about six ticks.
double tick_step(double span) {
  const double power = std::pow(10, std::floor(std::log10(span / 6)));
  for (const double multiple : {1, 2, 5}) {
    if (span / (multiple * power) <= 8) return multiple * power;
  }
  return 10 * power;
}

double chart_y(double y) { return plot_top + plot_height * (1 - std::clamp(y, 0.0, 1.0)); }

std::string chart_text(double x, double y, std::string_view anchor, std::string_view text) {
  return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\">{}</text>\n", x, y, anchor,
                     formats::escape_xml(text));
}

std::string draw_line(const ChartLine& line, std::size_t number, double x_scale) {
  const char* const colour = line_colours[number % line_colours.size()];
  const auto at = [&](double x, double y) {
    return fmt::format("{:.1f},{:.1f} ", plot_left + x * x_scale, chart_y(y));
  };
  std::string band;
  std::string course;
  std::string marks;
  for (const ChartPoint& point : line.points) {
    band.insert(0, at(point.x, point.low)).append(at(point.x, point.high));
    course += at(point.x, point.y);
    if (line.points.size() > most_marked_points) continue;
    marks += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.5" fill="{}"/>)",
                         plot_left + point.x * x_scale, chart_y(point.y), colour);
  }
  const double key_x = plot_left + plot_width + 16;
  const double key_y = plot_top + 8 + 18 * static_cast<double>(number);
  return fmt::format(
             "<polygon points=\"{0}\" fill=\"{1}\" opacity=\"0.15\"/>\n"
             "<path d=\"M{2}M{3},{4}h24\" fill=\"none\" stroke=\"{1}\" "
             "stroke-width=\"1.5\"{5}/>\n{6}\n",
             band, colour, course, key_x, key_y,
             number < line_colours.size() ? "" : " stroke-dasharray=\"5 3\"", marks) +
         chart_text(key_x + 30, key_y + 4, "start", line.label);
}

}  // namespace

std::string draw_chart(std::vector<ChartLine> lines, std::string_view x_label,
                       std::string_view y_label) {
  double widest = 0;
  std::size_t longest_label = 0;
  for (ChartLine& line : lines) {
    std::ranges::sort(line.points, {}, &ChartPoint::x);
    widest = std::max(widest, line.points.back().x);
    longest_label = std::max(longest_label, line.label.size());
  }
  const double step = tick_step(widest > 0 ? widest : 1);
  const int ticks = std::max(1, static_cast<int>(std::ceil(widest / step)));
  const double bottom = plot_top + plot_height;
  std::string svg = fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} "
      "{1}\" "
      "font-family=\"sans-serif\" font-size=\"12\">\n<rect width=\"100%\" height=\"100%\" "
      "fill=\"white\"/>\n",
      plot_left + plot_width + 56 + 7 * static_cast<double>(longest_label),
      std::max(bottom + 44, plot_top + 18 * static_cast<double>(lines.size() + 1)));
  for (const double y : {0.0, 0.2, 0.4, 0.6, 0.8, 1.0}) {
    svg += fmt::format("<path d=\"M{},{:.1f}h{}\" stroke=\"#ddd\"/>\n", plot_left, chart_y(y),
                       plot_width);
    svg += chart_text(plot_left - 6, chart_y(y) + 4, "end", fmt::format("{:.1f}", y));
  }
  for (int tick = 0; tick <= ticks; ++tick)
    svg += chart_text(plot_left + plot_width * tick / ticks, bottom + 16, "middle",
                      fmt::format("{:g}", tick * step));
  svg += chart_text(plot_left + plot_width / 2, bottom + 36, "middle", x_label);
  svg += chart_text(4, plot_top + plot_height / 2 + 4, "start", y_label);
  for (std::size_t number = 0; number < lines.size(); ++number)
    svg += draw_line(lines[number], number, plot_width / (ticks * step));
  return svg + "</svg>\n";
}

}  // namespace isobar::sim
