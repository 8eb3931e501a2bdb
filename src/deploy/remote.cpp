#include "deploy/remote.h"

#include <atomic>
#include <thread>

#include <fmt/format.h>

#include "base/text.h"
#include "wire/fields.h"
#include "wire/messages.h"

namespace isobar::deploy {
namespace {

constexpr std::size_t most_at_once = 32;

std::string home_in_shell(const std::string& home) {
  if (home.empty()) return "${ISOBAR_HOME:-$HOME/.isobar}";
  return home.starts_with('/') ? shell_word(home)
                               : "$HOME/" + shell_word(home.substr(home.starts_with("~/") ? 2 : 0));
}

}  // namespace

Remote::Remote(const Target& target, bool is_throwaway)
    : name_{target.name()}, shell_{wire::texts_of(target.ssh())} {
  shell_.say(fmt::format(
      R"sh(ISOBAR_HOME={}; export ISOBAR_HOME; {} echo "{}$(uname -sm)")sh"
      "\n",
      home_in_shell(target.home()),
      is_throwaway ? R"sh(trap 'rm -rf "$ISOBAR_HOME"' EXIT; trap exit HUP PIPE TERM;)sh" : "",
      marker));
  system_ = shell_.hear();
}

// The shell reads ahead, so nothing else may be sent until it has answered the line before.
wire::InstallReport Remote::install(Programs& programs) {
  shell_.say(fmt::format(R"sh(p=$ISOBAR_HOME/bin/isobar-{}; test -x "$p"; echo {}$?)sh"
                         "\n",
                         programs.digest_for(system_), marker));
  if (shell_.hear() == "0") return start_installer();
  // A host that shares this home may have put it there meanwhile, and be running it.
  const std::string& packed = programs.packed_for(system_);
  shell_.say(fmt::format(
      R"sh(t=$p.{1}; (umask 077 && mkdir -p "$ISOBAR_HOME/bin" && : >"$t" && echo {0} && head -c {2} | gzip -d >"$t" )sh"
      R"sh(&& chmod 700 "$t" && "$t" --version && )sh"
      R"sh({{ ln "$t" "$p" 2>/dev/null || test -x "$p" || mv "$t" "$p"; }} && rm -f "$t") && echo {0} || )sh"
      R"sh({{ rm -f "$t"; rmdir "$ISOBAR_HOME/bin" "$ISOBAR_HOME" 2>/dev/null; exit 1; }})sh"
      "\n",
      marker, os::random_seed().value, packed.size()));
  shell_.hear();
  shell_.say(packed);
  shell_.hear();
  return start_installer();
}

std::optional<wire::InstallReport> Remote::use_installed() {
  shell_.say(fmt::format(R"sh(p=$ISOBAR_HOME/hosts/{}/isobar; test -x "$p"; echo {}$?)sh"
                         "\n",
                         shell_word(name_), marker));
  if (shell_.hear() != "0") return std::nullopt;
  return start_installer();
}

// Over NFS a folder cannot go while a program in it runs, so the shell removes those left empty.
wire::InstallReport Remote::start_installer() {
  shell_.say(
      R"sh("$p" install; rmdir "$ISOBAR_HOME/bin" "$ISOBAR_HOME/hosts" "$ISOBAR_HOME" 2>/dev/null; exit)sh"
      "\n");
  shell_.hear();
  wire::InstallOrder order;
  order.set_inspect(name_);
  return ask(order);
}

wire::InstallReport Remote::ask(const wire::InstallOrder& order) {
  shell_.say(transport::to_base64(order.SerializeAsString()) + "\n");
  auto report = wire::parse<wire::InstallReport>(transport::from_base64(shell_.hear()));
  if (report.has_failure()) throw wire::decode(report.failure());
  return report;
}

wire::Deployment load_deployment(const client::Home& home) {
  if (!std::filesystem::exists(home.deployment_file())) return {};
  return wire::parse<wire::Deployment>(os::read_file(home.deployment_file(), {64 << 20}));
}

void save_deployment(const client::Home& home, const wire::Deployment& deployment) {
  if (deployment.targets().empty()) {
    std::filesystem::remove(home.deployment_file());
  } else {
    os::write_private_file(home.deployment_file(), deployment.SerializeAsString());
  }
}

void side_by_side(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  std::vector<std::jthread> threads;
  while (threads.size() < std::min(count, most_at_once)) {
    threads.emplace_back([&] {
      for (std::size_t index = next++; index < count; index = next++) work(index);
    });
  }
}

}  // namespace isobar::deploy
