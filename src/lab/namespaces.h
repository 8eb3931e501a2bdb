#pragma once

#include <functional>
#include <string>

#include "os/files.h"

// The Linux namespaces of a lab. All that a lab makes lives in them, in memory, and the kernel
// removes it when the lab's first process ends, however it ends.
namespace isobar::lab {

/// Where a host's private folder is seen from anywhere in the lab.
os::path folder_of(const std::string& host);

// The next two return in a child process. The caller's own process stays behind, passes signals on,
// and exits with the child's status.

/// Moves into new user, process, mount and network namespaces. `before_leaving` runs in the lab's
/// first process while it is still on the outer network.
void create_sandbox(const std::function<void()>& before_leaving);

/// Joins the sandbox of that process.
void enter_sandbox(pid_t first_process);
bool is_in_sandbox();

void create_network(const std::string& name);
/// Runs `work` with this thread on that network.
void on_network(const std::string& name, const std::function<void()>& work);

/// Gives this process the network, host name and private folder of a host or a site's router.
void become(const std::string& name);

}  // namespace isobar::lab
