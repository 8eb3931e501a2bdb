#pragma once

#include "client/client.h"
#include "forecast/forecaster.h"

// An empty `host` means the agent that answers.
namespace isobar::client {

std::vector<std::string> series_names(Client& client, const std::string& host);
forecast::Series history(Client& client, const std::string& host, const std::string& series);

}  // namespace isobar::client
