#pragma once

#include "client/client.h"
#include "forecast/thinning.h"

// An empty `host` means the agent that answers.
namespace isobar::client {

/// Of every series that the host has stored, by name.
std::vector<std::pair<std::string, forecast::Sample>> latest_samples(Client& client,
                                                                     const std::string& host);

/// Oldest first. Throws Error if the host has no such series.
std::vector<forecast::Point> history(Client& client, const std::string& host,
                                     const std::string& series);

/// Of the hosts that are alive, answer, and have such a series.
std::map<std::string, std::vector<forecast::Point>> histories(Client& client,
                                                              const std::string& series);

/// The part of a history to forecast from: whole samples, or for a long horizon, longer means.
forecast::Series basis_for(std::span<const forecast::Point> history, Seconds horizon);

}  // namespace isobar::client
