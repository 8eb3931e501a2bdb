#include "access/charter.h"

#include <algorithm>
#include <array>

namespace isobar::access {

std::string_view to_string(Topic topic) {
  constexpr auto names = std::to_array<std::string_view>(
      {"revocation", "user", "issuer", "member", "grant", "property", "alias", "setting"});
  const auto place = static_cast<std::size_t>(topic);
  return place < names.size() ? names[place] : "unknown";
}

const std::string& Decree::value() const {
  static const std::string none;
  return values.empty() ? none : values.front();
}

std::string Decree::matter() const {
  return fmt::format("{}\n{}\n{}", static_cast<int>(topic), subject, item);
}

void Charter::put(Decree decree) {
  if (decree.topic == Topic::revocation) decree.is_withdrawn = false;
  Matter matter{decree.topic, decree.subject, decree.item};
  decrees_.insert_or_assign(std::move(matter), std::move(decree));
}

const Decree* Charter::find(Topic topic, const std::string& subject,
                            const std::string& item) const {
  const auto found = decrees_.find({topic, subject, item});
  return found == decrees_.end() || found->second.is_withdrawn ? nullptr : &found->second;
}

template <class Predicate>
std::vector<const Decree*> Charter::collect(const Matter& first, Predicate goes_on) const {
  std::vector<const Decree*> found;
  for (auto next = decrees_.lower_bound(first); next != decrees_.end() && goes_on(next->second);
       ++next) {
    if (!next->second.is_withdrawn) found.push_back(&next->second);
  }
  return found;
}

std::vector<const Decree*> Charter::about(Topic topic, const std::string& subject) const {
  return collect({topic, subject, ""}, [&](const Decree& decree) {
    return decree.topic == topic && decree.subject == subject;
  });
}

std::vector<const Decree*> Charter::on(Topic topic) const {
  return collect({topic, "", ""}, [&](const Decree& decree) { return decree.topic == topic; });
}

std::vector<const Decree*> Charter::all() const {
  std::vector<const Decree*> decrees;
  decrees.reserve(decrees_.size());
  for (const auto& [matter, decree] : decrees_) decrees.push_back(&decree);
  return decrees;
}

std::uint64_t Charter::next_version(const Decree& decree, WallTime now) const {
  const auto known = decrees_.find({decree.topic, decree.subject, decree.item});
  return std::max(static_cast<std::uint64_t>(now.time_since_epoch() / 1us),
                  known == decrees_.end() ? 0 : known->second.version + 1);
}

}  // namespace isobar::access
