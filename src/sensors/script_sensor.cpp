#include "sensors/script_sensor.h"

#include <fmt/format.h>

#include "base/text.h"
#include "execution/capture.h"

namespace isobar::sensors {
namespace {

constexpr std::size_t longest_script_output = 4096;

Error script_failure(std::string cause) {
  return {ErrorCode::bad_input, std::move(cause),
          "make it print one number, like 0.5, and end with status 0"};
}

}  // namespace

double run_script(const Script& script) {
  const execution::Captured ran =
      execution::capture({.words = script.words, .folders = {script.folder}},
                         {script.timeout, longest_script_output, true});
  const std::string& printed = ran.output;
  if (printed.size() > longest_script_output) throw script_failure("it printed far too much");
  if (!ran.status) {
    throw Error{ErrorCode::incomplete,
                fmt::format("it did not end within {}", to_string(script.timeout)),
                "make it quicker, or give it a longer timeout"};
  }
  if (ran.status != 0) throw script_failure("it " + ran.failure());
  const std::optional<double> value = parse_number<double>(trim(printed));
  if (!value || !forecast::is_usable(*value))
    throw script_failure(fmt::format("it printed {}", quoted(trim(printed))));
  return *value;
}

std::optional<double> ScriptSensor::read(Instant now, Journal& journal) {
  try {
    if (const std::optional<double> value = running_.take()) {
      value_ = journal.add(name_, *value);
      complaint_.clear();
    }
  } catch (const Error& error) {
    value_.reset();
    complaint_.raise(error.within("the metric " + name_).what(), journal);
  }
  // Stuck on a dead mount, where it cannot even be killed.
  if (running_.is_pending() && now - running_.started() > 2 * script_.timeout) value_.reset();
  running_.repeat(now, script_.period, [script = script_] { return run_script(script); });
  return value_;
}

}  // namespace isobar::sensors
