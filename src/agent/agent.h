#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/home.h"

namespace isobar::agent {

inline constexpr std::uint16_t default_port = 7447;

/// Name, site, address and slots keep their values from the last start if left out.
struct Settings {
  std::string name;
  std::string site;
  std::string listen;
  std::string token;
  std::uint32_t slots = 0;
  bool measure_only = false;
  std::vector<std::string> guests;
};

/// Founds, joins or rejoins a grid, and serves it until SIGINT or SIGTERM.
void run_agent(const client::Home& home, Settings settings);

}  // namespace isobar::agent
