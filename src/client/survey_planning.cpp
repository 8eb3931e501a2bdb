#include "client/survey_planning.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "base/host_list.h"
#include "base/text.h"

namespace isobar::client {
namespace {

// The default only stops a runaway: a survey seldom keeps a host sending for half a second.
constexpr Seconds default_sending_time = 2s;
constexpr Bandwidth least_assumed_speed =
    megabits(40'000);  // Virtual interfaces outrun their rating.

mapper::Allowance site_allowance(std::span<const directory::Host> hosts,
                                 const std::optional<network::Map>& map,
                                 const std::vector<std::string>& surveyed, std::string_view site,
                                 Bytes limit) {
  mapper::Allowance allowance{.name = std::string{site}, .limit = limit};
  for (HostIndex host = 0; host < surveyed.size(); ++host) {
    const auto place = map ? map->find(surveyed[host]) : std::nullopt;
    if (directory::find_host(hosts, surveyed[host]).record->site == site ||
        (map && place && map->hosts[*place].site == site)) {
      allowance.senders.insert(host);
    }
  }
  if (!site.empty() && !allowance.senders.empty()) return allowance;
  throw Error{ErrorCode::not_found,
              fmt::format("no surveyed host is in a site named {}", quoted(site)),
              "use a site from `isobar map`, or one that agents were given with --site"};
}

}  // namespace

SurveyRequest plan_survey(std::span<const directory::Host> hosts,
                          const std::optional<network::Map>& map, std::vector<std::string> named,
                          const std::vector<std::string>& budgets, bool is_update) {
  SurveyRequest request{.hosts = std::move(named), .is_update = is_update};
  const bool wants_all = request.hosts.empty();
  std::set<std::string> chosen{request.hosts.begin(), request.hosts.end()};
  for (const directory::Host& host : hosts) {
    const std::string& name = host.record->name;
    const bool is_wanted = wants_all || (is_update && map && map->find(name));
    if (is_wanted && host.may_answer() && chosen.insert(name).second) request.hosts.push_back(name);
  }
  std::ranges::sort(request.hosts, natural_less);

  mapper::Allowance whole{.senders = HostSet::first(request.hosts.size())};
  for (const std::string& name : request.hosts) {
    whole.limit +=
        std::max(directory::find_host(hosts, name).record->interface_speed, least_assumed_speed) *
        default_sending_time;
  }
  if (request.hosts.size() < 2 && !wants_all) {
    throw Error{ErrorCode::bad_input, "one host has no path to survey",
                "name two or more, or add it to the map with --update"};
  }
  request.allowances.push_back(std::move(whole));
  for (const std::string_view budget : budgets) {
    const auto equals = budget.find('=');
    if (equals == std::string_view::npos) {
      request.allowances.front().limit = parse_size(budget);
    } else {
      request.allowances.push_back(site_allowance(hosts, map, request.hosts,
                                                  budget.substr(0, equals),
                                                  parse_size(budget.substr(equals + 1))));
    }
  }
  return request;
}

}  // namespace isobar::client
