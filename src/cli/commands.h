#pragma once

#include <cstdint>
#include <string>
#include <vector>

// One function per command. Each prints its result and returns the exit status, or throws Error.
namespace isobar::cli {

enum class Output : std::uint8_t { text, json };

struct InviteOptions {
  std::uint32_t uses = 1;
  std::string expires = "24h";
  std::string user;
  std::string rights;
};
int invite(const InviteOptions& options, Output output);
int login(const std::string& token, Output output);
int hosts(Output output);
int history(const std::string& host, const std::string& series, Output output);
int probe(const std::string& from, const std::string& to, Output output);

struct SurveyOptions {
  std::vector<std::string> hosts;
  std::vector<std::string> budgets;
  bool dry_run = false;
  bool update = false;
  bool rates_only = false;
};
int survey(const SurveyOptions& options, Output output);

struct MapOptions {
  std::string format = "text";
  std::string file;
};
int map(const MapOptions& options, Output output);

struct CostOptions {
  std::vector<std::string> transfers;
  std::string broadcast;
  std::string gather;
  std::string all_to_all;
  std::string file;
};
int cost(const CostOptions& options, Output output);

struct RunOptions {
  std::vector<std::string> hosts;
  std::vector<std::string> words;
  bool no_input = false;
};
int run(const RunOptions& options, Output output);

/// What `run` returns when the failure is Isobar's own, as ssh does.
inline constexpr int run_failed = 255;

}  // namespace isobar::cli
