// invite, login and hosts.
#include <fmt/chrono.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "client/client.h"
#include "formats/documents.h"

namespace isobar::cli {
namespace {

using client::Client;
using client::Home;

std::string state_cell(directory::State state) {
  return styled(to_string(state), state == directory::State::alive
                                      ? "32"
                                      : (state == directory::State::dead ? "31" : "33"));
}

struct InviteOptions {
  std::uint32_t uses = 1;
  std::string expires = "24h";
  std::string user;
  std::string rights;
};

int invite(const InviteOptions& options, Output output) {
  const client::Invitation invitation{
      .uses = options.uses,
      .lifetime = parse_time(options.expires),
      .user = options.user,
      .rights = access::Rights::parse(options.rights.empty() ? "read" : options.rights)};
  const std::string token = Client{Home::from_environment()}.invite(invitation);
  print(output == Output::json ? formats::value_to_json("token", token) : token + "\n");
  return 0;
}

int login(const std::string& token, Output output) {
  const std::string user = client::login(Home::from_environment(), token);
  print(output == Output::json ? formats::value_to_json("user", user)
                               : fmt::format("Logged in as {}.\n", printable(user)));
  return 0;
}

int hosts(Output output) {
  Client client{Home::from_environment()};
  if (output == Output::json) {
    print(formats::hosts_to_json(client.hosts()));
    return 0;
  }
  Table table{"llrrrrrrl",
              {"HOST", "STATE", "CPUS", "CPU AVAIL", "MEMORY FREE", "DISK FREE", "RUNNING", "AGE",
               "ADDRESS"}};
  for (const directory::Host& host : client.hosts()) {
    const directory::HostRecord& record = *host.record;
    const directory::Status& status = record.status;
    table.add({record.name, state_cell(host.state), std::to_string(status.cpus),
               fmt::format("{:.0f}%", 100 * status.cpu_available), to_string(status.memory_free),
               to_string(status.disk_free), fmt::format("{}/{}", status.running, record.slots),
               to_string(Seconds{std::round(host.age.count())}),
               record.addresses.empty() ? "" : record.addresses.front()});
  }
  print(table.text());
  return 0;
}

}  // namespace

void add_grid_commands(Command program) {
  auto& options = program.keep<InviteOptions>();
  const Command command =
      program.add("invite", "Print a token for hosts or for a user",
                  [&](const Call& call) { return invite(options, call.output); });
  command.option("--uses", options.uses, "How often it can be used (default: once)")
      .between(1, 1 << 20);
  command.option("--expires", options.expires, "How long it lasts (default: 24h)");
  const Option user =
      command.option("--user", options.user, "Invite this user instead of hosts").not_empty();
  command.option("--rights", options.rights, "Of read, measure, files, run, admin (default: read)")
      .needs(user);

  auto& token = program.keep<std::string>();
  program
      .add("login", "Give this home a user's credentials",
           [&](const Call& call) { return login(token, call.output); })
      .option("token", token, "From `isobar invite --user`")
      .required();
  program.add("hosts", "List the hosts of the grid",
              [](const Call& call) { return hosts(call.output); });
}

}  // namespace isobar::cli
