#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "base/text.h"
#include "os/machine.h"

namespace isobar::agent {

/// The variable that shows a process only these GPUs, counted among those that the agent sees.
template <class Numbers>
std::string variable_for_gpus(const Numbers& gpus) {
  const std::string agents = os::environment("CUDA_VISIBLE_DEVICES").value_or("");
  const std::vector<std::string_view> visible = split(agents, ',');
  std::vector<std::string> own;
  own.reserve(gpus.size());
  for (const std::uint32_t gpu : gpus)
    own.push_back(agents.empty() ? std::to_string(gpu)
                                 : std::string{visible[gpu % visible.size()]});
  return fmt::format("CUDA_VISIBLE_DEVICES={}", fmt::join(own, ","));
}

}  // namespace isobar::agent
