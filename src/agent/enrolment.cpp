#include "agent/enrolment.h"

#include <fmt/format.h>

#include "base/host_list.h"
#include "base/text.h"
#include "client/keyring.h"
#include "client/redeem.h"
#include "wire/credentials.h"
#include "wire/model.h"

namespace isobar::agent {
namespace {

using access::Role;
using transport::Credentials;
using transport::Key;

constexpr const char* admin_name = "admin";

Enrolment found(const client::Home& home, const std::string& name) {
  // A founding that was killed half way has left its root key, which is still good.
  const Credentials authority =
      client::load_credentials(home.authority_file()).value_or(transport::make_authority());
  client::save_credentials(home.authority_file(), authority);
  client::save_credentials(
      home.credentials_file(),
      certify(authority, {.role = Role::user, .name = admin_name, .rights = {access::Right::admin}},
              Key::generate()));
  const Credentials issuer =
      certify(authority, {.role = Role::issuer, .name = name}, Key::generate());
  os::log("founded a new grid; add hosts with `isobar invite`");
  return {certify(issuer, {.role = Role::host, .name = name, .owner = admin_name}, Key::generate()),
          issuer};
}

Enrolment join(const wire::Token& token, const std::string& name) {
  const Key key = Key::generate();
  wire::Redeem request;
  request.set_host_name(name);
  request.set_public_key(key.public_bytes());
  const wire::Hosts welcome = client::redeem(token, request).front().hosts();
  if (welcome.chain().empty()) throw wire::unreadable_message();
  return {.credentials = {key, {welcome.chain().begin(), welcome.chain().end()}},
          .known_hosts = wire::decode(welcome)};
}

std::optional<Enrolment> load(store::Tables& tables) {
  const auto credentials = tables.setting("credentials");
  if (!credentials) return std::nullopt;
  Enrolment enrolment{wire::decode_credentials(*credentials)};
  if (const auto issuer = tables.setting("issuer"))
    enrolment.issuer = wire::decode_credentials(*issuer);
  for (const std::string& host : tables.hosts()) {
    enrolment.known_hosts.push_back(wire::decode(wire::parse<wire::Host>(host)));
  }
  return enrolment;
}

void save(store::Tables& tables, const Enrolment& enrolment) {
  tables.put_setting("credentials", wire::encode(enrolment.credentials));
  if (enrolment.issuer) tables.put_setting("issuer", wire::encode(*enrolment.issuer));
  for (const directory::Host& host : enrolment.known_hosts) {
    tables.put_host(host.record->id.bytes(), wire::encode(host).SerializeAsString());
  }
}

}  // namespace

std::string choose_name(const client::Home& home, const Settings& settings) {
  const std::vector<std::string> names = home.host_names();
  std::string name = settings.name;
  if (name.empty())
    name =
        !names.empty() && home.is_on_this_machine(names.front()) ? names.front() : os::host_name();
  check_name(name, "host");
  if (!settings.token.empty() || std::ranges::count(names, name) > 0) return name;

  const std::string where = quoted(home.root().native());
  if (!names.empty()) {
    throw Error{
        ErrorCode::bad_input,
        fmt::format("{} holds the state of {}, not of {}", where, fold_host_list(names), name),
        "restart one of those with --name, add this host with --join TOKEN, or use another "
        "ISOBAR_HOME"};
  }
  if (std::filesystem::exists(home.credentials_file()) &&
      !std::filesystem::exists(home.authority_file())) {
    throw Error{ErrorCode::bad_input,
                fmt::format("{} holds credentials for an existing grid", where),
                "join it with --join TOKEN, or found a new grid in another ISOBAR_HOME"};
  }
  return name;
}

void recall_settings(store::Store& store, Settings& settings) {
  store.call([&](store::Tables& tables) {
    if (settings.site.empty()) settings.site = tables.setting("site").value_or("");
    if (settings.listen.empty()) settings.listen = tables.setting("listen").value_or("");
    if (settings.slots == 0)
      settings.slots =
          parse_number<std::uint32_t>(tables.setting("slots").value_or("")).value_or(0);
  });
}

Enrolment enrol(const client::Home& home, const Settings& settings, store::Store& store) {
  std::optional<Enrolment> stored;
  store.call([&](store::Tables& tables) { stored = load(tables); });
  const auto token =
      settings.token.empty() ? std::nullopt : std::optional{wire::parse_token(settings.token)};
  if (stored && token && stored->credentials.authority() != KeyId::from_bytes(token->authority())) {
    throw Error{ErrorCode::bad_input,
                fmt::format("{} already belongs to another grid than the token's", settings.name),
                "start it without --join, or use another ISOBAR_HOME"};
  }
  Enrolment enrolment =
      stored ? *stored : (token ? join(*token, settings.name) : found(home, settings.name));
  store.call([&](store::Tables& tables) {
    if (!stored) save(tables, enrolment);
    tables.put_setting("site", settings.site);
    tables.put_setting("listen", settings.listen);
    tables.put_setting("slots", std::to_string(settings.slots));
  });
  home.claim_host(settings.name);
  return enrolment;
}

}  // namespace isobar::agent
