// The calls of governing.h that change whose keys count.
#include <algorithm>

#include <fmt/format.h>

#include "access/people.h"
#include "base/text.h"
#include "client/governing.h"
#include "client/link.h"
#include "client/signing.h"
#include "wire/credentials.h"

namespace isobar::client {
namespace {

using Keys = std::set<std::string>;

void add_items(const std::vector<const access::Decree*>& decrees, Keys& keys) {
  for (const access::Decree* decree : decrees) keys.insert(decree->item);
}

Keys keys_named(const directory::Directory& grid, const std::string& written) {
  const std::size_t colon = written.find(':');
  const std::string kind = colon == std::string::npos ? "" : written.substr(0, colon);
  const std::string name = written.substr(colon + 1);
  Keys of_user;
  Keys of_host;
  if (kind.empty() || kind == "user")
    add_items(grid.charter().about(access::Topic::user, name), of_user);
  for (const directory::Host& host : grid.hosts()) {
    if ((host.record->name != name && host.record->id.hex() != name) ||
        (!kind.empty() && kind != "host"))
      continue;
    of_host.insert(host.record->id.hex());
    add_items(grid.charter().about(access::Topic::issuer, host.record->id.hex()), of_host);
  }
  if (of_user.empty() != of_host.empty()) return of_user.empty() ? of_host : of_user;
  if (!of_user.empty()) {
    throw Error{ErrorCode::bad_input, fmt::format("both a user and a host are named {}", name),
                fmt::format("write user:{0} or host:{0}", name)};
  }
  if (name.size() == KeyId{}.hex().size() &&
      name.find_first_not_of("0123456789abcdef") == std::string::npos)
    return {name};
  throw Error{ErrorCode::not_found,
              fmt::format("no user, host or key is named {}", quoted(written)),
              "see `isobar users` and `isobar hosts`"};
}

void check_revocable(Link& link, const Keys& keys) {
  for (const access::Person& person : access::people_in(link.directory().charter())) {
    if (!person.is_founder || !keys.contains(person.key)) continue;
    throw Error{ErrorCode::refused, "the founder cannot be revoked",
                "revoke their other keys one by one, or found a new grid"};
  }
  const transport::Credentials& own = link.credentials(access::Right::admin);
  for (const transport::Certificate& step : transport::parse_chain(own.chain)) {
    if (!keys.contains(step.key().id().hex())) continue;
    throw Error{ErrorCode::refused, "that would revoke your own credentials",
                "ask another admin to do it"};
  }
}

/// The hosts that are in the grid now stay in it, whoever signed them. What a revoked admin has
/// decreed is signed afresh, so that hosts that missed it still take it, except whom they let in.
Unreached revoke_keys(Client& client, const Keys& keys) {
  client.require(access::Right::admin);
  check_revocable(client.link(), keys);
  const directory::Directory& grid = client.directory();
  std::vector<std::string> spared;
  Keys of_hosts;
  for (const directory::Host& host : grid.hosts()) {
    of_hosts.insert(host.record->id.hex());
    if (!keys.contains(host.record->id.hex())) spared.push_back(host.record->id.hex());
  }
  std::vector<access::Decree> decrees;
  for (const std::string& key : keys) {
    decrees.push_back({access::Topic::revocation, key, "",
                       of_hosts.contains(key) ? std::vector<std::string>{} : spared});
  }
  for (const access::Decree* old : grid.charter().all()) {
    if (std::ranges::none_of(old->signers,
                             [&](const KeyId& key) { return keys.contains(key.hex()); }))
      continue;
    const bool lets_in = old->topic == access::Topic::user || old->topic == access::Topic::issuer;
    decrees.push_back(*old);
    if (lets_in && !keys.contains(old->item))
      decrees.push_back({access::Topic::revocation, old->item, "", spared});
  }
  return enact(client, decrees);
}

}  // namespace

Unreached revoke(Client& client, const std::vector<std::string>& names) {
  Keys keys;
  for (const std::string& name : names) keys.merge(keys_named(client.directory(), name));
  return revoke_keys(client, keys);
}

Unreached appoint_issuer(Client& client, const std::string& host) {
  Link& link = client.link();
  const directory::Host& chosen = directory::find_host(link.hosts(), host);
  const transport::Credentials issuer = transport::certify(
      certifier_of(link), {.role = access::Role::issuer, .name = host}, transport::Key::generate());
  wire::Claim claim;
  claim.set_appoint(wire::encode(issuer));
  wire::Request request;
  *request.mutable_appoint() = link.sign(claim, access::Right::admin, {&chosen.record->id, 1});
  link.ask(&chosen, request);
  return enact(client, {{access::Topic::issuer, chosen.record->id.hex(), issuer.key.id().hex()}});
}

Unreached dismiss_issuer(Client& client, const std::string& host) {
  const directory::Directory& grid = client.directory();
  const directory::Host& chosen = directory::find_host(grid.hosts(), host);
  if (!grid.is_issuer(chosen))
    throw Error{ErrorCode::not_found, host + " is not an issuer", "see `isobar issuer list`"};
  Keys keys;
  add_items(grid.charter().about(access::Topic::issuer, chosen.record->id.hex()), keys);
  return revoke_keys(client, keys);
}

}  // namespace isobar::client
