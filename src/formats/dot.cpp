#include <fmt/format.h>

#include "base/text.h"
#include "formats/drawing.h"
#include "formats/exports.h"

namespace isobar::formats {
namespace {

std::string escape_dot(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c == '&' ? std::string{"&amp;"} : std::string{c};
  }
  return escaped;
}

}  // namespace

std::string map_to_dot(const network::Map& map) {
  const Drawing drawing = draw(map);
  std::string text =
      "digraph isobar {\n  rankdir=LR;\n  node [fontname=Helvetica];\n  edge [fontname=Helvetica, "
      "fontsize=10];\n";
  for (std::size_t i = 0; i < drawing.nodes.size(); ++i) {
    const Drawing::Node& node = drawing.nodes[i];
    text += fmt::format("  n{} [label=\"{}\", shape={}];\n", i, escape_dot(node.name),
                        node.is_host ? "box" : "ellipse");
    if (i > 0)
      text += fmt::format("  n{} -> n{} [dir=none, label=\"{}\"];\n", node.parent, i,
                          escape_dot(node.label));
  }
  for (const Drawing::Span& span : drawing.spans) {
    text += fmt::format(
        "  n{} -> n{} [label=\"{}\", color=firebrick, fontcolor=firebrick, constraint=false];\n",
        span.from, span.to, escape_dot(span.label));
  }
  return text + "}\n";
}

}  // namespace isobar::formats
