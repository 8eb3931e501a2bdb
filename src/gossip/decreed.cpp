#include "gossip/decreed.h"

#include <fmt/format.h>

#include "base/text.h"

namespace isobar::gossip {
namespace {
constexpr const char* gossip_subject = "gossip";
constexpr std::size_t setting_count = 5;
}  // namespace

access::Decree decree_for(const Settings& settings) {
  make_policy(settings, Seed{});
  return {.topic = access::Topic::setting,
          .subject = gossip_subject,
          .values = {settings.policy, fmt::format("{}", settings.refresh.count()),
                     fmt::format("{}", settings.expiry.count()), settings.root,
                     std::to_string(settings.super_peers)}};
}

Settings settings_in(const access::Charter& charter) {
  const access::Decree* decree = charter.find(access::Topic::setting, gossip_subject);
  if (decree == nullptr || decree->values.size() < setting_count) return {};
  const std::vector<std::string>& values = decree->values;
  return {values[0], Seconds{parse_number<double>(values[1]).value_or(0)},
          Seconds{parse_number<double>(values[2]).value_or(0)}, values[3],
          parse_number<std::uint32_t>(values[4]).value_or(0)};
}

}  // namespace isobar::gossip
