#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/error.h"
#include "mapper/survey.h"
#include "network/cost.h"

// What `--json` prints. Keys carry their unit; docs/commands.md lists them.
namespace isobar::formats {

std::string survey_to_json(const mapper::SurveyResult& survey, Bytes budget, Seconds duration);
std::string budget_to_json(std::span<const std::string> hosts,
                           std::span<const mapper::Allowance> allowances);
std::string costs_to_json(const network::Map& map, std::span<const network::Transfer> transfers,
                          std::span<const network::TransferCost> costs);
std::string value_to_json(const std::string& key, const std::string& value);
std::string error_to_json(const Error& error);

struct CommandRecord {
  std::string host;
  int status = 0;
  std::string output;
  std::string errors;
  std::optional<Error> failure;
  bool timed_out = false;
  Seconds elapsed{};
  Seconds cpu_time{};
  Bytes peak_memory;
};
std::string commands_to_json(std::span<const CommandRecord> records);

}  // namespace isobar::formats
