#include "lab/namespaces.h"

#include <csignal>
#include <cstdlib>

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/host_list.h"
#include "base/text.h"
#include "os/fd.h"
#include "os/machine.h"

namespace isobar::lab {
namespace {

constexpr const char* lab_root = "/run/isobar-lab";
constexpr const char* private_folder = "/run/home";
constexpr const char* own_network = "/proc/thread-self/ns/net";

os::path network_file(const std::string& name) { return os::path{"/run/netns"} / name; }

os::Fd open_file(const os::path& file, int flags) {
  return os::Fd{
      os::check(::open(file.c_str(), flags | O_CLOEXEC, S_IRUSR), "open " + quoted(file.native()))};
}

void allowed(long result, std::string_view action) {
  if (result >= 0) return;
  throw Error{ErrorCode::refused,
              "a lab needs namespaces, and this system " + os::last_error(action).cause(),
              "run it as root outside a container, or allow unprivileged user namespaces"};
}

void write_proc(const char* file, std::string_view text) {
  const os::Fd fd{::open(file, O_WRONLY | O_CLOEXEC)};
  allowed(os::write_all(fd.get(), text) ? 0 : -1, "map this account into one");
}

void become_root_of_new_user_namespace() {
  const std::string uid_map = fmt::format("0 {} 1", ::geteuid());
  const std::string gid_map = fmt::format("0 {} 1", ::getegid());
  allowed(::unshare(CLONE_NEWUSER), "make a user namespace");
  write_proc("/proc/self/setgroups", "deny");
  write_proc("/proc/self/uid_map", uid_map);
  write_proc("/proc/self/gid_map", gid_map);
}

void prepare_file_system() {
  const os::path program = std::filesystem::read_symlink("/proc/self/exe");
  allowed(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make its mounts private");
  allowed(::mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, nullptr),
          "mount /proc");
  allowed(::mount("tmpfs", "/run", "tmpfs", MS_NOSUID | MS_NODEV, "mode=755"), "mount /run");
  for (const os::path& folder :
       {network_file(""), os::path{private_folder}, os::path{lab_root} / "bin"}) {
    std::filesystem::create_directories(folder);
  }
  std::filesystem::create_symlink(program, os::path{lab_root} / "bin" / "isobar");
}

void extend_path() {
  const std::string own = fmt::format("{}/bin:", lab_root);
  const std::string path = os::environment("PATH").value_or("/usr/bin:/bin");
  if (!path.starts_with(own)) ::setenv("PATH", (own + path + ":/usr/sbin:/sbin").c_str(), 1);
}

/// Returns only in the child, which dies with its parent.
void continue_in_child() {
  sigset_t handled{};
  sigset_t old{};
  for (const int number : {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT})
    ::sigaddset(&handled, number);
  ::sigprocmask(SIG_BLOCK, &handled, &old);
  const pid_t child = os::check(::fork(), "start a process");
  if (child == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    ::sigprocmask(SIG_SETMASK, &old, nullptr);
    return;
  }
  while (true) {
    siginfo_t info{};
    const int number = ::sigwaitinfo(&handled, &info);
    // What comes from the terminal has reached the child already.
    if (number > 0 && number != SIGCHLD && info.si_code != SI_KERNEL) ::kill(child, number);
    int status = 0;
    for (pid_t ended = 0; (ended = ::waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == child) ::_exit(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    }
  }
}

}  // namespace

os::path folder_of(const std::string& host) { return os::path{lab_root} / "hosts" / host; }

void create_sandbox(const std::function<void()>& before_leaving) {
  if (::geteuid() != 0 || ::unshare(CLONE_NEWPID) < 0) {
    become_root_of_new_user_namespace();
    allowed(::unshare(CLONE_NEWPID), "make a process namespace");
  }
  continue_in_child();
  before_leaving();
  allowed(::unshare(CLONE_NEWNS | CLONE_NEWNET), "make mount and network namespaces");
  prepare_file_system();
  extend_path();
  // The first process of a namespace has to reap orphans, so the work goes to its child.
  continue_in_child();
}

void enter_sandbox(pid_t first_process) {
  const os::path theirs = fmt::format("/proc/{}/ns", first_process);
  std::error_code gone;
  const os::path folder = std::filesystem::current_path(gone);
  std::vector<os::Fd> namespaces;
  for (const char* kind : {"user", "pid", "mnt"}) {
    if (std::filesystem::read_symlink(theirs / kind) ==
        std::filesystem::read_symlink(os::path{"/proc/self/ns"} / kind))
      continue;
    namespaces.push_back(open_file(theirs / kind, O_RDONLY));
  }
  for (const os::Fd& each : namespaces) os::check(::setns(each.get(), 0), "enter the lab");
  std::filesystem::current_path(folder, gone);
  extend_path();
  continue_in_child();
}

bool is_in_sandbox() { return ::access(lab_root, F_OK) == 0; }

void create_network(const std::string& name) {
  const os::Fd outer = open_file(own_network, O_RDONLY);
  open_file(network_file(name), O_RDONLY | O_CREAT);
  os::check(::unshare(CLONE_NEWNET), "make a network namespace");
  os::check(::mount(own_network, network_file(name).c_str(), nullptr, MS_BIND, nullptr),
            "keep a network namespace");
  os::check(::setns(outer.get(), CLONE_NEWNET), "leave a network namespace");
  std::filesystem::create_directories(folder_of(name));
}

void on_network(const std::string& name, const std::function<void()>& work) {
  const os::Fd outer = open_file(own_network, O_RDONLY);
  os::check(::setns(open_file(network_file(name), O_RDONLY).get(), CLONE_NEWNET),
            "enter a network namespace");
  work();
  os::check(::setns(outer.get(), CLONE_NEWNET), "leave a network namespace");
}

void become(const std::string& name) {
  if (!is_valid_name(name) || !std::filesystem::exists(network_file(name))) {
    throw Error{ErrorCode::not_found, fmt::format("the lab has no host or site {}", quoted(name)),
                "use a name from its description"};
  }
  os::check(::setns(open_file(network_file(name), O_RDONLY).get(), CLONE_NEWNET),
            "enter a host's network");
  os::check(::unshare(CLONE_NEWNS | CLONE_NEWUTS), "make a host's namespaces");
  os::check(::sethostname(name.data(), name.size()), "set the host name");
  os::check(::mount(folder_of(name).c_str(), private_folder, nullptr, MS_BIND, nullptr),
            "mount a host's folder");
  ::setenv("HOME", private_folder, 1);
  ::setenv("ISOBAR_HOME", fmt::format("{}/.isobar", private_folder).c_str(), 1);
}

}  // namespace isobar::lab
