#include "sensors/script_sensor.h"

#include <csignal>

#include <fcntl.h>
#include <fmt/format.h>

#include "base/text.h"
#include "execution/process.h"
#include "os/machine.h"
#include "os/poll.h"

namespace isobar::sensors {
namespace {

constexpr std::size_t longest_script_output = 4096;

Error script_failure(std::string cause) {
  return {ErrorCode::bad_input, std::move(cause),
          "make it print one number, like 0.5, and end with status 0"};
}

/// What came on each pipe, until both closed, the time was up or the first had said too much.
std::array<std::string, 2> drain(const os::Fd& output, const os::Fd& errors, Instant deadline) {
  std::array<pollfd, 2> pipes{{{output.get(), POLLIN, 0}, {errors.get(), POLLIN, 0}}};
  std::array<std::string, 2> texts;
  while ((pipes[0].fd >= 0 || pipes[1].fd >= 0) && os::now() < deadline) {
    os::poll_until(pipes, deadline);
    for (std::size_t i = 0; i < pipes.size(); ++i) {
      if (std::exchange(pipes[i].revents, 0) == 0) continue;
      const std::string part = os::read_some(pipes[i].fd);
      if (part.empty()) pipes[i].fd = -1;
      if (texts[i].size() <= longest_script_output) texts[i] += part;
    }
    if (texts[0].size() > longest_script_output) throw script_failure("it printed far too much");
  }
  return texts;
}

}  // namespace

double run_script(const Script& script) {
  const os::Fd nothing{os::check(::open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null")};
  os::Pipe output = os::make_pipe();
  os::Pipe errors = os::make_pipe();
  const execution::Process process{
      {.words = script.words,
       .folders = {script.folder},
       .stdio = {nothing.get(), output.write.get(), errors.write.get()}}};
  output.write = {};
  errors.write = {};
  const Instant deadline = os::now() + script.timeout;
  const auto [printed, complained] = drain(output.read, errors.read, deadline);
  for (Seconds pause = 100us; !process.has_ended() && os::now() < deadline; pause *= 2)
    os::poll_until({}, std::min(deadline, os::now() + pause));
  const bool has_ended = process.has_ended();
  process.signal(SIGKILL);  // And whatever it left behind.
  if (!has_ended) {
    throw Error{ErrorCode::incomplete,
                fmt::format("it did not end within {}", to_string(script.timeout)),
                "make it quicker, or give it a longer timeout"};
  }
  if (const int status = process.wait().as_shell_would(); status != 0)
    throw script_failure(
        fmt::format("it ended with status {} and said {}", status, quoted(trim(complained))));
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
