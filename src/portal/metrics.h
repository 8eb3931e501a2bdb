#pragma once

#include <string>

namespace isobar::portal {

inline constexpr const char* metrics_type = "text/plain; version=0.0.4; charset=utf-8";

/// The whole grid in Prometheus's text format. Series are per host and per link, never per path.
std::string gather_metrics();

}  // namespace isobar::portal
