#include "cli/watch_text.h"

#include <fmt/format.h>

#include "base/host_list.h"
#include "cli/quantity.h"
#include "cli/terminal.h"

namespace isobar::cli {

void IpChoice::declare(Command command) {
  const Option four = command.flag("-4,--ipv4", v4, "Only over IPv4");
  command.flag("-6,--ipv6", v6, "Only over IPv6").excludes(four);
}

std::string figure_text(const tuning::Figures& figures, const std::string& name) {
  const std::optional<double> value = tuning::figure(figures, name);
  if (!value) return "-";
  if (name.ends_with("mtu_bytes")) return fmt::format("{:.0f}", *value);
  if (name.find("loss") != std::string::npos || name.find("reordering") != std::string::npos)
    return tuning::percent(*value);
  return quantity_text(*value, unit_in_name(name));
}

int tell_silent(const formats::Silent& silent) {
  if (silent.empty()) return 0;
  tell(fmt::format("isobar: {} did not answer, so this is not all; try again",
                   fold_host_list(silent)));
  return 1;
}

}  // namespace isobar::cli
