#pragma once

#include "sensors/background.h"
#include "sensors/journal.h"
#include "sensors/settings.h"

namespace isobar::sensors {

/// Blocks until the script has ended or its time is up. Throws Error unless it printed one number.
double run_script(const Script& script);

/// A user's own metric.
class ScriptSensor {
 public:
  ScriptSensor(std::string name, Script script)
      : name_{std::move(name)}, script_{std::move(script)} {}

  /// Nothing while the script fails: a failure is a gap, never a zero.
  std::optional<double> read(Instant now, Journal& journal);
  const Script& script() const { return script_; }

 private:
  std::string name_;
  Script script_;
  Background<double> running_;
  std::optional<double> value_;
  Complaint complaint_;
};

}  // namespace isobar::sensors
