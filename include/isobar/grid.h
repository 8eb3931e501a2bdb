#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/units.h"

// libisobar: what the command line can do. See docs/library.md.
namespace isobar {

/// Hosts as a command names them. With neither part, all.
struct Hosts {
  std::string list;   ///< Such as `n[1-4],@fast,/lyon`.
  std::string where;  ///< Such as `cpus >= 8`.
};

struct HostInfo {
  enum class State : std::uint8_t { alive, suspect, dead, left };

  std::string name;
  std::string site;
  State state = State::alive;
  std::uint32_t cpus = 0;
  double cpu_available = 0;  ///< The forecast share of one core that a new process gets.
  Bytes memory_free;
  Seconds age{};
  std::map<std::string, std::string> properties;
};

/// In the series' own unit. Nine outcomes in ten fall from `low` to `high`.
struct SeriesForecast {
  double value = 0;
  double low = 0;
  double high = 0;
};

struct Flow {
  std::string from;
  std::string to;
  Bytes size;
};

struct FlowCost {
  Seconds duration{};
  Seconds low{};
  Seconds high{};
};

struct CopyOrder {
  std::vector<std::string> sources;  ///< Paths on `from`.
  std::string destination;           ///< A path on each of `to`.
  std::string from;                  ///< A host, or empty for this machine.
  std::optional<Hosts> to;           ///< None for this machine.
  bool is_recursive = false;
  std::vector<std::string> excludes;
  std::function<void(Bytes done, Bytes total)> on_progress;
};

struct CopySummary {
  Bytes sent;
  Seconds duration{};
};

struct RunOrder {
  std::vector<std::string> words;  ///< The argument vector.
  Hosts among;
  bool on_each = false;  ///< If not, it runs on the best of them.
  std::string input;
};

struct RunResult {
  std::string host;
  int status = 0;                ///< As a shell gives it: 128 and the number for a signal.
  std::optional<Error> failure;  ///< It did not run, or its end is not known.
  std::string output;
  std::string errors;

  bool has_succeeded() const { return status == 0 && !failure; }
};

namespace library {
struct Passport;
}

/// The grid as one user reaches it. Calls block, may come from any thread, and throw Error.
class Grid {
 public:
  /// Of ISOBAR_HOME, or else ~/.isobar.
  Grid();
  explicit Grid(const std::filesystem::path& home);
  explicit Grid(const library::Passport& passport);

  std::vector<HostInfo> hosts(const Hosts& among = {}) const;
  /// The mean of a series of `isobar history` over the horizon, or with none its next sample.
  SeriesForecast forecast(const std::string& host, const std::string& series,
                          Seconds horizon = {}) const;
  /// Of flows that start together, in order. One within a host costs nothing. Sends nothing.
  std::vector<FlowCost> cost(const std::vector<Flow>& flows) const;
  /// Throws unless everything is everywhere.
  CopySummary copy(const CopyOrder& order) const;
  /// One result for each host. It leaves this process's input and signals alone.
  std::vector<RunResult> run(const RunOrder& order) const;

 private:
  std::shared_ptr<const library::Passport> passport_;
};

}  // namespace isobar
