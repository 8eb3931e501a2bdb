// register, unregister and find.
#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/terminal.h"
#include "client/inquiries.h"
#include "execution/process.h"
#include "formats/documents.h"
#include "formats/grid_documents.h"

namespace isobar::cli {
namespace {

struct ResourceOptions {
  std::string name;
  std::vector<std::string> properties;
  std::string host;
  Seconds lifetime{};
};

int announce(const ResourceOptions& options, const Call& call) {
  directory::Resource resource{.name = options.name};
  for (const std::string& text : options.properties) {
    auto [key, value] = directory::parse_property(text);
    resource.properties[key] = std::move(value);
  }
  if (options.lifetime > 0s) resource.expires = os::wall_now() + options.lifetime;
  int status = 0;
  const std::function<void()> run_words = [&] {
    status =
        execution::Process{{.words = call.words, .own_session = false}}.wait().as_shell_would();
  };
  client::Client client = connect();
  client::register_resource(client, options.host, resource,
                            call.words.empty() ? nullptr : run_words);
  if (call.output == Output::json) print(formats::value_to_json("name", options.name));
  return status;
}

int look_up(const client::Lookup& lookup, Output output) {
  client::Client client = connect();
  const auto [found, failures] = client::find_resources(client, lookup);
  Table table{"llll", {"NAME", "HOST", "USER", "PROPERTIES"}};
  for (const auto& [host, resource] : found) {
    std::string properties;
    for (const auto& [key, value] : resource.properties)
      properties += fmt::format("{}={} ", key, printable(value));
    table.add({resource.name, host, resource.user, properties});
  }
  if (output == Output::json) {
    print(formats::resources_to_json(found));
  } else if (!found.empty()) {
    print(table.text());
  }
  if (found.empty())
    tell("isobar: no resource matches; widen --scope, or announce one with `isobar register`");
  return std::max(tell_failures(failures), found.empty() ? 1 : 0);
}

}  // namespace

void add_resource_commands(Command program) {
  auto& options = program.keep<ResourceOptions>();
  const Command add = program.add(
      "register", "Announce a resource; with a command after --, only while that runs",
      [&](const Call& call) { return announce(options, call); }, Words::allowed);
  add.option("name", options.name, "Its name, which is unique on its host").required();
  add.option("properties", options.properties, "KEY=VALUE");
  add.option("--on", options.host, "Its host (default: this one)").not_empty();
  add.option("--expires", options.lifetime, "How long it lasts (default: until unregistered)");

  const Command remove = program.add("unregister", "Withdraw a resource", [&](const Call& call) {
    client::Client client = connect();
    client::unregister_resource(client, options.host, options.name);
    if (call.output == Output::json) print(formats::value_to_json("name", options.name));
    return 0;
  });
  remove.option("name", options.name, "Its name").required();
  remove.option("--on", options.host, "Its host (default: this one)").not_empty();

  static const std::vector<std::string> scopes{"host", "cluster", "site", "grid"};
  auto& lookup = program.keep<client::Lookup>();
  auto& scope = program.keep<std::string>() = scopes.back();
  const Command find = program.add("find", "Find the nearest resources", [&](const Call& call) {
    lookup.bound = static_cast<directory::Scope>(std::ranges::find(scopes, scope) - scopes.begin());
    return look_up(lookup, call.output);
  });
  find.option("name", lookup.pattern, "A name, or a pattern such as 'db-*' (default: any)");
  add_where(find, lookup.where);
  find.option("--scope", scope, "Look no further than this (default: grid)").among(scopes);
  find.option("--from", lookup.from, "Start at this host (default: this one)").not_empty();
  find.flag("--all", lookup.wants_all, "Go on past the nearest");
}

}  // namespace isobar::cli
