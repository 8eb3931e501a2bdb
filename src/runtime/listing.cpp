#include "runtime/listing.h"

#include "base/host_list.h"
#include "base/text.h"

namespace isobar::runtime {
namespace {

// A name is unique on its host, and many operons may offer one, so each gets an ending of its own.
constexpr std::size_t ending_size = 13;
constexpr std::size_t longest_listed_name = 64 - ending_size;
constexpr const char* address_key = "operon.address";
constexpr const char* users_key = "operon.users";

std::string_view text_of(const Address& address) {
  return {reinterpret_cast<const char*>(&address), sizeof address};
}

std::optional<Found> found_in(const directory::Found& entry, const library::Residence& residence,
                              const Query& query) {
  const directory::Resource& resource = entry.resource;
  Found found{.host = entry.host, .user = resource.user, .attributes = resource.properties};
  const std::string bytes = transport::from_base64(found.attributes[address_key]);
  if (bytes.size() != sizeof(Address) || resource.name.size() <= ending_size) return std::nullopt;
  found.address = Buffer::of(bytes).as<Address>();
  found.name = resource.name.substr(0, resource.name.size() - ending_size);
  std::vector<std::string> allowed;
  for (const std::string_view user : split(found.attributes[users_key], ','))
    allowed.emplace_back(user);
  found.attributes.erase(address_key);
  found.attributes.erase(users_key);
  const auto grid = residence.known();
  const std::string& own = residence.user().name;
  if (found.user == own || (is_among(grid->charter(), found.user, query.users) &&
                            is_among(grid->charter(), own, allowed)))
    return found;
  return std::nullopt;
}

}  // namespace

void check_listing(const Listing& listing) {
  for (const auto* users : {&listing.readers, &listing.writers}) {
    for (const std::string& user : *users) {
      if (user != access::everyone) access::check_user_or_group(user);
    }
  }
  for (const auto& [key, value] : listing.attributes)
    directory::parse_property(std::string{key}.append("=").append(value));
  if (listing.name.empty() && listing.attributes.empty()) return;
  check_name(listing.name, "resource");
  if (listing.name.size() > longest_listed_name) {
    throw Error{ErrorCode::bad_input, fmt::format("the name {} is too long", quoted(listing.name)),
                fmt::format("use at most {} characters", longest_listed_name)};
  }
}

void publish(library::Residence& residence, const Address& address, const Listing& listing) {
  const std::string digest = KeyId::from_bytes(transport::sha256(text_of(address))).hex();
  directory::Resource resource{.name = listing.name + "." + digest.substr(0, ending_size - 1),
                               .properties = listing.attributes};
  std::set<std::string> users{listing.readers.begin(), listing.readers.end()};
  users.insert(listing.writers.begin(), listing.writers.end());
  resource.properties[address_key] = transport::to_base64(text_of(address));
  if (!users.empty()) resource.properties[users_key] = fmt::format("{}", fmt::join(users, ","));
  residence.announce(address.number, resource);
}

std::vector<Found> look_up(library::Residence& residence, const Query& query, Seconds oldest) {
  client::Lookup lookup{
      .pattern = (query.name.empty() ? "*" : query.name) + "." + std::string(ending_size - 1, '?'),
      .where = query.where,
      .bound = static_cast<directory::Scope>(query.scope),
      .wants_all = query.wants_all};
  while (true) {
    const std::vector<directory::Found> entries = residence.find(lookup, oldest);
    std::vector<Found> found;
    for (const directory::Found& entry : entries) {
      if (std::optional<Found> usable = found_in(entry, residence, query))
        found.push_back(std::move(*usable));
    }
    // Near ones that are not for this user must not hide those further off.
    if (!found.empty() || entries.empty() || std::exchange(lookup.wants_all, true)) return found;
  }
}

Error nothing_matches(const Query& query) {
  return {ErrorCode::not_found,
          fmt::format("no resource named {} is there for this user", quoted(query.name)),
          "see `isobar find --all`; another user's has to allow you, and be named in Query::users"};
}

}  // namespace isobar::runtime
