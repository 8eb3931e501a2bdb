#include "pages/pages.h"

#include <fmt/format.h>

#include "base/text.h"

namespace isobar::pages {
namespace {

using namespace std::string_view_literals;

#include <bundle.inc>

std::string page(const std::string& nonce, std::string_view head, std::string_view body) {
  return fmt::format(R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8">{1}
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Isobar</title><link rel="icon" href="data:,">
<style nonce="{0}">{2}</style></head>
<body><div id="app"></div>{3}
<script nonce="{0}">{4}</script></body></html>
)",
                     nonce, head, bundled_style, body, bundled_script);
}

}  // namespace

std::string content_policy(const std::string& nonce) {
  return fmt::format(
      "default-src 'none'; script-src 'nonce-{0}'; style-src 'nonce-{0}'; img-src data:; "
      "base-uri 'none'; form-action 'none'",
      nonce);
}

std::string portal_page(const std::string& nonce) {
  return page(nonce, "", "<noscript>The portal needs JavaScript.</noscript>");
}

std::string report_page(const std::map<std::string, std::string>& documents,
                        const std::string& picture) {
  const std::string nonce = "report";
  std::string body = fmt::format(
      "<noscript>{}</noscript>",
      fmt::join(split(picture, "<style>"), fmt::format(R"(<style nonce="{}">)", nonce)));
  // In JSON a `<` can only be in a string, where its escape cannot end the element.
  for (const auto& [path, document] : documents) {
    body += fmt::format(R"(<script type="application/json" data-path="{}">{}</script>)", path,
                        fmt::join(split(document, '<'), "\\u003c"));
  }
  return page(nonce,
              fmt::format(R"(<meta http-equiv="Content-Security-Policy" content="{}">)",
                          content_policy(nonce)),
              body);
}

}  // namespace isobar::pages
