#include "client/home.h"

#include <algorithm>

#include "base/error.h"
#include "os/machine.h"

namespace isobar::client {

Home Home::from_environment() {
  if (const auto home = os::environment("ISOBAR_HOME")) return Home{*home};
  if (const auto home = os::environment("HOME")) return Home{os::path{*home} / ".isobar"};
  throw Error{ErrorCode::bad_input, "neither ISOBAR_HOME nor HOME is set",
              "set ISOBAR_HOME to a folder of your own"};
}

void Home::claim_host(const std::string& name) const {
  if (!is_on_this_machine(name)) os::write_private_file(machine_file(name), os::host_name());
}

bool Home::is_on_this_machine(const std::string& name) const {
  return std::filesystem::exists(machine_file(name)) &&
         os::read_file(machine_file(name)) == os::host_name();
}

std::vector<std::string> Home::host_names() const {
  std::vector<std::string> names;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator{root_ / "hosts", missing}) {
    const std::string name = entry.path().filename();
    if (std::filesystem::exists(machine_file(name), missing)) names.push_back(name);
  }
  std::ranges::sort(names);
  if (names.size() > 1)
    std::ranges::stable_partition(names,
                                  [&](const auto& name) { return is_on_this_machine(name); });
  return names;
}

}  // namespace isobar::client
