#pragma once

#include "client/client.h"

namespace isobar::client {

/// Works out whom a survey covers and what it may send. Throws Error on unknown names.
///
/// With no `named` hosts it covers all that may answer; an update also keeps those of the map.
/// Each of `budgets` is `SIZE` or `SITE=SIZE`. The first allowance is always that for all.
SurveyRequest plan_survey(std::span<const directory::Host> hosts,
                          const std::optional<network::Map>& map, std::vector<std::string> named,
                          const std::vector<std::string>& budgets, bool is_update);

}  // namespace isobar::client
