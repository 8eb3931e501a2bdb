#include <algorithm>

#include <fmt/format.h>

#include "formats/drawing.h"
#include "formats/exports.h"

// An indented tree, one row per node. Links outside the tree are arcs in the left margin, with
// their rates in a numbered list below.
namespace isobar::formats {
namespace {

constexpr std::size_t row_height = 26;
constexpr std::size_t indent = 34;
constexpr std::size_t letter_width = 9;
constexpr std::size_t margin = 24;
constexpr std::size_t arc_step = 16;

constexpr std::string_view style = R"(<style>
text { font: 14px sans-serif; fill: #1f2933 }
.group { font-weight: bold } .rate { fill: #52606d } .span { fill: #b3261e; font-size: 12px }
path { fill: none; stroke: #9aa5b1; stroke-width: 1.5 } path.span { fill: none; stroke: #b3261e }
</style>
<rect width="100%" height="100%" fill="white"/>
)";

std::size_t y_of(std::size_t row) { return margin + row * row_height; }

std::string text_at(std::size_t x, std::size_t y, std::string_view kind, std::string_view text) {
  return fmt::format("<text x=\"{}\" y=\"{}\" dy=\"0.35em\" class=\"{}\">{}</text>\n", x, y, kind,
                     escape_xml(text));
}

}  // namespace

std::string map_to_svg(const network::Map& map) {
  const Drawing drawing = draw(map);
  const std::size_t left = margin + drawing.spans.size() * arc_step;
  const auto x_of = [&](std::size_t node) { return left + drawing.nodes[node].depth * indent; };
  std::size_t label_x = 0;
  std::size_t widest = 0;
  for (std::size_t i = 0; i < drawing.nodes.size(); ++i) {
    label_x = std::max(label_x, x_of(i) + (drawing.nodes[i].name.size() + 4) * letter_width);
    widest = std::max(widest, drawing.nodes[i].label.size());
  }

  std::string lines;
  std::string marks;
  for (std::size_t i = 0; i < drawing.nodes.size(); ++i) {
    const Drawing::Node& node = drawing.nodes[i];
    lines += fmt::format("<path d=\"M{} {}V{}H{}\"/>\n", x_of(node.parent), y_of(node.parent),
                         y_of(i), x_of(i));
    marks += fmt::format("<circle cx=\"{}\" cy=\"{}\" r=\"{}\" fill=\"{}\"/>\n", x_of(i), y_of(i),
                         node.is_host ? 4 : 7, node.is_host ? "#52606d" : "#1565c0");
    marks += text_at(x_of(i) + 12, y_of(i), node.is_host ? "host" : "group", node.name);
    marks += text_at(label_x, y_of(i), node.is_host ? "rate" : "group", node.label);
  }
  std::size_t width = label_x + widest * letter_width;
  for (std::size_t i = 0; i < drawing.spans.size(); ++i) {
    const Drawing::Span& span = drawing.spans[i];
    const std::size_t x = left - (i + 1) * arc_step;
    const std::size_t middle = (y_of(span.from) + y_of(span.to)) / 2;
    lines += fmt::format("<path class=\"span\" d=\"M{0} {1}Q{2} {1} {2} {3}T{4} {5}\"/>\n",
                         x_of(span.from), y_of(span.from), x, middle, x_of(span.to), y_of(span.to));
    marks += text_at(x + 2, middle, "span", std::to_string(i + 1));
    marks += text_at(margin, y_of(drawing.nodes.size() + i), "span",
                     fmt::format("{}. {}", i + 1, span.label));
    width = std::max(width, margin + (span.label.size() + 5) * letter_width);
  }
  return fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} "
      "{1}\">\n{2}{3}{4}</svg>\n",
      width + margin, y_of(drawing.nodes.size() + drawing.spans.size()), style, lines, marks);
}

}  // namespace isobar::formats
