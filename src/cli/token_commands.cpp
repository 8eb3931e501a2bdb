// invite, delegate and login.
#include <fmt/format.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/terminal.h"
#include "formats/documents.h"

namespace isobar::cli {
namespace {

int print_token(const std::string& token, Output output) {
  print(output == Output::json ? formats::value_to_json("token", token) : token + "\n");
  return 0;
}

void add_invite(Command program) {
  auto& invitation = program.keep<client::Invitation>();
  auto& rights = program.keep<std::string>() = "read";
  const Command command =
      program.add("invite", "Print a token for hosts or for a user", [&](const Call& call) {
        invitation.rights = access::Rights::parse(rights);
        return print_token(connect().invite(invitation), call.output);
      });
  command.option("--uses", invitation.uses, "How often it can be used (default: once)")
      .between(1, 1 << 20);
  command.option("--expires", invitation.lifetime, "How long it lasts (default: 24h)");
  const Option user =
      command.option("--user", invitation.user, "Invite this user instead of hosts").not_empty();
  command.option("--rights", rights, "Of read, measure, files, run, admin (default: read)")
      .needs(user);
}

void add_delegate(Command program) {
  auto& loan = program.keep<client::Loan>();
  auto& rights = program.keep<std::string>();
  const Command command =
      program.add("delegate", "Print a token that lends some of your rights for a while",
                  [&](const Call& call) {
                    loan.rights = access::Rights::parse(rights);
                    return print_token(connect().delegate(loan), call.output);
                  });
  command.option("--rights", rights, "Of read, measure, files, run").required();
  command.option("--expires", loan.lifetime, "How long it lasts (default: 12h)");
  add_selection(command, "-w,--hosts", loan.hosts, "Only on these (default: any)");
}

}  // namespace

void add_token_commands(Command program) {
  add_invite(program);
  add_delegate(program);
  auto& token = program.keep<std::string>();
  program
      .add("login", "Give this home a user's credentials",
           [&](const Call& call) {
             const std::string user =
                 client::login(client::Home::from_environment(), token_from(token));
             print(call.output == Output::json
                       ? formats::value_to_json("user", user)
                       : fmt::format("Logged in as {}.\n", printable(user)));
             return 0;
           })
      .option("token", token, "From `isobar invite --user` or `isobar delegate`, or - to read it")
      .required();
}

}  // namespace isobar::cli
