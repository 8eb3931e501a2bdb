#include "client/profiles.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>
#include <xxhash.h>

#include "base/text.h"
#include "client/inquiries.h"
#include "client/link.h"

namespace isobar::client {
namespace {

constexpr Seconds profile_patience = 1s;

std::string short_digest(std::string_view text) {
  return fmt::format("{:08x}", XXH32(text.data(), text.size(), 0));
}

std::string resource_prefix(const std::string& program) {
  return "profile." + (program.empty() ? "" : short_digest(program) + ".");
}

std::optional<profile::Sizes> sizes_in(const profile::Pattern& pattern,
                                       std::span<const std::string> words) {
  const std::optional<std::vector<std::string>> values = pattern.match(words);
  if (!values) return std::nullopt;
  profile::Sizes sizes;
  for (const std::string& value : *values) {
    const std::optional<double> size = size_of(value);
    if (!size) return std::nullopt;
    sizes.push_back(*size);
  }
  return sizes;
}

}  // namespace

std::string kind_of(const directory::Directory& grid, const directory::Host& host) {
  const std::map<std::string, std::string> labels = grid.labels(host);
  const auto kind = labels.find("kind");
  return printable((kind != labels.end() ? kind->second : host.record->processor).substr(0, 100));
}

std::optional<double> size_of(const std::string& text) {
  if (const std::optional<double> amount = parse_amount(text))
    return *amount >= 1e-18 && *amount <= 1e18 ? amount : std::nullopt;
  std::error_code not_a_file;
  const std::uintmax_t length = std::filesystem::file_size(text, not_a_file);
  if (not_a_file) return std::nullopt;
  return std::max(1.0, static_cast<double>(length));
}

const profile::Model& Profiles::Entry::model() const {
  return fitted ? *fitted : fitted.emplace(profile);
}

Profiles::Profiles(Client& client, const std::string& program) : client_{client} {
  const Lookup lookup{
      .pattern = resource_prefix(program) + "*", .wants_all = true, .patience = profile_patience};
  for (const directory::Found& found : find_resources(client, lookup).items) {
    if (found.resource.user == client.link().user(access::Right::run).name) take_in(found);
  }
  std::ranges::sort(entries_, {}, [](const Entry& entry) {
    return std::tie(entry.profile.name, entry.profile.kind);
  });
}

void Profiles::take_in(const directory::Found& found) {
  std::map<std::string, std::string> properties = found.resource.properties;
  const double revised_at_s = parse_number<double>(properties["revised_at_s"]).value_or(0);
  std::optional<profile::Profile> profile = profile::from_properties(std::move(properties));
  if (!profile) return;
  const auto known = std::ranges::find(entries_, found.resource.name, &Entry::resource);
  Entry& entry = known != entries_.end()
                     ? *known
                     : entries_.emplace_back(Entry{*profile, found.resource.name});
  entry.holders.push_back(found.host);
  if (revised_at_s <= entry.revised_at_s) return;
  entry.profile = std::move(*profile);
  entry.revised_at_s = revised_at_s;
}

const Profiles::Entry* Profiles::find(const std::string& name, const std::string& kind) const {
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.profile.name == name && entry.profile.kind == kind;
  });
  return found == entries_.end() ? nullptr : &*found;
}

std::optional<profile::Usage> Profiles::predict(std::span<const std::string> words,
                                                const std::string& kind) const {
  for (const Entry& entry : entries_) {
    if (entry.profile.kind != kind) continue;
    if (const auto sizes = sizes_in(entry.profile.pattern, words)) return entry.model().at(*sizes);
  }
  return std::nullopt;
}

void Profiles::refine(std::span<const std::string> words, const std::string& host,
                      const profile::Usage& usage) {
  for (Entry& entry : entries_) {
    const std::optional<profile::Sizes> sizes = sizes_in(entry.profile.pattern, words);
    if (!sizes) continue;
    const std::string kind =
        kind_of(client_.directory(), directory::find_host(client_.hosts(), host));
    if (entry.profile.kind == kind) {
      entry.profile.refine(*sizes, usage);
      entry.fitted.reset();
      entry.has_changed = true;
      return;
    }
    if (find(entry.profile.name, kind) != nullptr) continue;
    // A kind that is new starts from this one's curve, scaled to pass through the run.
    profile::Profile scaled = entry.profile;
    scaled.kind = kind;
    const double slowness = usage.cpu_time / entry.model().at(*sizes).cpu_time;
    for (profile::Observation& seen : scaled.observations) {
      seen.usage.cpu_time *= slowness;
      seen.runs = 1;
    }
    return put(std::move(scaled), host);
  }
}

void Profiles::put(profile::Profile profile, const std::string& host) {
  const std::string& user = client_.link().user(access::Right::run).name;
  const std::string resource = resource_prefix(profile.pattern.words.front()) + profile.name + "." +
                               short_digest(user + " " + profile.kind);
  const auto known = std::ranges::find(entries_, resource, &Entry::resource);
  Entry& entry =
      known != entries_.end() ? *known : entries_.emplace_back(Entry{.resource = resource});
  entry.profile = std::move(profile);
  entry.fitted.reset();
  entry.has_changed = true;
  for (const std::string& holder : {host, client_.link().own_host().record->name}) {
    if (std::ranges::count(entry.holders, holder) == 0) entry.holders.push_back(holder);
  }
}

void Profiles::save() {
  for (Entry& entry : entries_) {
    if (!std::exchange(entry.has_changed, false)) continue;
    directory::Resource resource{.name = entry.resource,
                                 .properties = to_properties(entry.profile)};
    entry.revised_at_s =
        std::max(entry.revised_at_s + 1e-3, os::wall_now().time_since_epoch().count());
    resource.properties["revised_at_s"] = fmt::format("{:.3f}", entry.revised_at_s);
    std::vector<Error> failures;
    for (const std::string& holder : entry.holders) {
      try {
        register_resource(client_, holder, resource);
      } catch (const Error& error) {
        failures.push_back(error);
      }
    }
    if (failures.size() == entry.holders.size())
      throw failures.front().within("no host keeps the profile " + entry.profile.name);
  }
}

void Profiles::forget(const std::string& name) {
  const auto is_it = [&](const Entry& entry) { return entry.profile.name == name; };
  for (const Entry& entry : entries_ | std::views::filter(is_it)) {
    for (const std::string& holder : entry.holders)
      unregister_resource(client_, holder, entry.resource);
  }
  if (std::erase_if(entries_, is_it) == 0) {
    throw Error{ErrorCode::not_found, fmt::format("you have no profile named {}", quoted(name)),
                "see `isobar profile list`"};
  }
}

}  // namespace isobar::client
