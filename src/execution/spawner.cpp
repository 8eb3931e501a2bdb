#include "execution/spawner.h"

#include <algorithm>
#include <array>
#include <csignal>

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/text.h"

namespace isobar::execution {
namespace {

constexpr std::size_t most_remembered_programs = 256;

}  // namespace

Spawner::Spawner(const Launch& launch, const std::string& shell)
    : launch_{launch}, environment_{environment_for(launch)} {
  shell_ = find_program(shell.empty() ? "bash" : shell);
  if (shell_.empty()) shell_ = "/bin/sh";
}

const std::string& Spawner::find_program(const std::string& name) {
  if (programs_.size() > most_remembered_programs) programs_.clear();
  const auto [entry, is_new] = programs_.try_emplace(name);
  std::string& found = entry->second;
  if (!is_new) return found;
  if (name.find('/') != std::string::npos) return found = name;
  std::string_view folders = "/usr/local/bin:/usr/bin:/bin";
  for (const std::string_view variable : environment_) {
    if (variable.starts_with("BASH_FUNC_" + name)) return found;
    if (variable.starts_with("PATH=")) folders = variable.substr(5);
  }
  for (const std::string_view folder : split(folders, ':')) {
    const std::string file = fmt::format("{}/{}", folder.empty() ? "." : folder, name);
    if (::access(file.c_str(), X_OK) == 0) return found = file;
  }
  return found;
}

pid_t Spawner::start(const std::string& line, std::vector<std::string> words,
                     std::vector<std::string> variables, int input) {
  const char* const program = words.empty() ? "" : find_program(words.front()).c_str();
  const std::vector<char*> argv = pointers(words);
  const std::array<const char*, 4> by_shell{shell_.c_str(), "-c", line.c_str(), nullptr};
  std::vector<char*> envp = pointers(variables);
  envp.pop_back();
  for (std::string& variable : environment_) {
    const auto replaces = [&](const std::string& own) {
      return variable.starts_with(std::string_view{own}.substr(0, own.find('=') + 1));
    };
    if (std::ranges::none_of(variables, replaces)) envp.push_back(variable.data());
  }
  envp.push_back(nullptr);
  const std::array<int, 3> stdio{input, launch_.stdio[1], launch_.stdio[2]};
  const rlimit memory{launch_.memory.count, launch_.memory.count};
  const sigset_t none{};

  // posix_spawn() can set neither the signal on the parent's death nor a limit.
  const pid_t child = ::vfork();  // NOLINT(bugprone-unsafe-functions)
  if (child != 0) return os::check(child, "start a process");
  ::setpgid(0, 0);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (int fd = 0; fd < 3; ++fd) ::dup2(stdio[fd], fd);
  if (memory.rlim_cur > 0) ::setrlimit(RLIMIT_AS, &memory);
  ::sigprocmask(SIG_SETMASK, &none, nullptr);
  if (*program != '\0') ::execve(program, argv.data(), envp.data());
  // The shell runs a script with no #! line, and says why anything else failed.
  ::execve(by_shell.front(), const_cast<char* const*>(by_shell.data()), envp.data());
  ::_exit(126);
}

}  // namespace isobar::execution
