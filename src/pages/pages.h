#pragma once

#include <map>
#include <string>

// The browser's program, built from web/, as one file of HTML.
namespace isobar::pages {

/// Lets only the page's own script and style take effect, and loads nothing.
std::string content_policy(const std::string& nonce);

std::string portal_page(const std::string& nonce);

/// The same pages, with no server: each JSON document is built in under its path in the API.
/// `picture` is SVG, for readers that run no scripts.
std::string report_page(const std::map<std::string, std::string>& documents,
                        const std::string& picture);

}  // namespace isobar::pages
