#pragma once

#include "client/client.h"
#include "isobar/grid.h"

namespace isobar::library {

/// How a program reaches the grid: through a home, or with a token that has credentials.
struct Passport {
  os::path home;
  std::string token;

  std::unique_ptr<client::Client> connect() const;
};

directory::Selection selection_of(const Hosts& hosts);

}  // namespace isobar::library
