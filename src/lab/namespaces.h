#pragma once

#include <functional>
#include <optional>
#include <string>

#include "os/files.h"

// The Linux namespaces of a lab. All that a lab makes lives in them, in memory, and the kernel
// removes it when the lab's first process ends, however it ends.
namespace isobar::lab {

/// Where a host's private folder is seen from anywhere in the lab.
os::path folder_of(const std::string& host);

/// Forks. The child gets nothing back, and dies with its parent. The parent passes signals on, and
/// gets the child's exit status.
std::optional<int> fork_and_wait();

/// Moves into new user, process, mount and network namespaces, by way of fork_and_wait().
/// `before_leaving` runs in the lab's first process while it is still on the outer network.
std::optional<int> create_sandbox(const std::function<void()>& before_leaving);

/// Joins the sandbox of that process, by way of fork_and_wait().
std::optional<int> enter_sandbox(pid_t first_process);
bool is_in_sandbox();

void create_network(const std::string& name);
/// Runs `work` with this thread on that network.
void on_network(const std::string& name, const std::function<void()>& work);

/// Gives this process the network, host name and private folder of a host or a site's router.
void become(const std::string& name);

}  // namespace isobar::lab
