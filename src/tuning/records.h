#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"

// What watching a grid leaves behind.
namespace isobar::tuning {

/// By the keys of `--json`, which carry their unit.
using Figures = std::map<std::string, double>;

std::optional<double> figure(const Figures& figures, const std::string& name);

struct Measurement {
  WallTime time;
  std::string from;
  std::string to;
  std::string method;  ///< `ping`, `tcp`, `udp`, `iperf3` or `command`.
  std::map<std::string, std::string> conditions;
  Figures figures;
  std::vector<Bandwidth> flows;
};

struct Event {
  WallTime time;
  std::string host;
  std::string to;        ///< Empty unless it is about a path.
  std::string quantity;  ///< A figure's name, `state` or `schedule`.
  std::optional<double> before;
  std::optional<double> after;
  std::string text;
};

/// The numbers are stored: append, never reorder.
enum class Limit : std::uint8_t { link, window, loss, mtu, cpu, disk, congestion };

std::string_view to_string(Limit limit);

struct Remedy {
  std::string kind;
  std::string advice;
  std::string host;                   ///< Where the commands go.
  std::vector<std::string> commands;  ///< They need root.
  std::optional<Bandwidth> measured;
  std::optional<Bandwidth> predicted;
};

/// What limits one path. A healthy one has no remedies.
struct Finding {
  WallTime time;
  std::string from;
  std::string to;
  Limit limit = Limit::link;
  std::string summary;
  std::vector<std::string> evidence;
  std::vector<Remedy> remedies;
  Bandwidth plain;  ///< What gets through as things are, on one stream.
  Bandwidth tuned;  ///< The most that was reached with no root.
  Bandwidth scp;
  Figures figures;

  /// The share of what the path could carry that is lost to its limit.
  double severity() const;
};

/// A fraction, for people.
std::string percent(double fraction);

}  // namespace isobar::tuning
