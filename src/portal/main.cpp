#include <csignal>

#include <fmt/format.h>

#include "base/text.h"
#include "cli/program.h"
#include "cli/terminal.h"
#include "client/home.h"
#include "formats/json.h"
#include "portal/server.h"

namespace isobar::portal {
namespace {

constexpr std::uint16_t usual_port = 7448;

struct WebOptions {
  std::string listen = "127.0.0.1";
  Listening listening;
  Guard guard;
};

/// Prometheus needs a token that outlasts a restart.
std::string lasting_secret(const os::path& file) {
  if (!std::filesystem::exists(file)) {
    os::make_private_folder(file.parent_path());
    os::write_private_file(file, make_secret() + "\n");
  }
  return std::string{trim(os::read_file(file))};
}

int run_portal(WebOptions& options, cli::Output output) {
  const os::path metrics_file = client::Home::from_environment().root() / "metrics-token";
  options.listening.address = os::Address::parse(options.listen, usual_port);
  options.guard.token = make_secret();
  options.guard.metrics_token = lasting_secret(metrics_file);
  // It holds nothing that could be lost, and its commands end with it.
  for (const int number : {SIGINT, SIGTERM}) std::signal(number, [](int) { std::_Exit(0); });
  serve(options.listening, options.guard, [&](const std::string& url) {
    const std::string link = url + "?token=" + options.guard.token;
    const formats::Json line{{"url", url},
                             {"token", options.guard.token},
                             {"link", link},
                             {"metrics_token_file", printable(metrics_file.native())}};
    cli::print(output == cli::Output::json
                   ? line.dump(-1, ' ', false, formats::Json::error_handler_t::replace) + "\n"
                   : fmt::format("Open {}\nWhoever has that link acts as you, until you press "
                                 "Ctrl-C.\nPrometheus can scrape {}metrics with the token in {}.\n",
                                 cli::styled(link, "1"), url, metrics_file.native()));
  });
  return 0;
}

void add_web_command(cli::Command program) {
  auto& options = program.keep<WebOptions>();
  const cli::Command web =
      program.add("web", "Serve the portal, its JSON API and /metrics",
                  [&](const cli::Call& call) { return run_portal(options, call.output); });
  web.option("--listen", options.listen, "ADDR[:PORT] (default: 127.0.0.1:7448)").not_empty();
  const cli::Option certificate =
      web.option("--cert", options.listening.certificate_file,
                 "A file with a TLS certificate, needed on any address but loopback")
          .not_empty();
  certificate.needs(
      web.option("--key", options.listening.key_file, "The file with its key").needs(certificate));
  web.option("--name", options.guard.names, "Also answer to this name, as behind an HTTPS proxy");
}

}  // namespace
}  // namespace isobar::portal

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only if memory runs out.
  return isobar::cli::run_program(isobar::portal::add_web_command, argc, argv);
}
