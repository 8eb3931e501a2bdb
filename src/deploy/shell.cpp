#include "deploy/shell.h"

#include <algorithm>
#include <cerrno>
#include <csignal>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "base/text.h"
#include "os/poll.h"

namespace isobar::deploy {
namespace {

constexpr Seconds login_patience = 20s;
constexpr Seconds step_patience = 2min;  // Buffers on a slow link hold much of the program.
constexpr Seconds ending_patience = 10s;
constexpr std::size_t most_heard = 1 << 20;

}  // namespace

Shell::Shell(const std::vector<std::string>& ssh) {
  std::vector<std::string> words = ssh;
  if (!ssh.empty()) {
    command_ = fmt::format("{} {}", ssh.front(), ssh.back());
    words.insert(words.end() - 1,
                 {"-T", "-x", "-oClearAllForwardings=yes", "-oRemoteCommand=none"});
  }
  // Detached, so that however we end, it sees its input end and tidies up.
  start({.words = std::move(words), .is_detached = true});
}

Shell::Shell(std::vector<std::string> srun, std::stop_token stop) : queue_stop_{std::move(stop)} {
  start({.words = std::move(srun), .death_signal = SIGINT});
}

void Shell::start(execution::Launch launch) {
  os::Pipe input = os::make_pipe();
  os::Pipe output = os::make_pipe();
  launch.words.emplace_back("sh");
  launch.stdio = {input.read.get(), output.write.get(), output.write.get()};
  process_.emplace(launch);
  input_ = std::move(input.write);
  output_ = std::move(output.read);
  ::fcntl(input_.get(), F_SETFL, O_NONBLOCK);
}

Shell::~Shell() {
  end_input();
  if (queue_stop_ && process_ && !has_answered_) ::kill(process_->id(), SIGINT);
  const Instant deadline = os::now() + (has_answered_ || queue_stop_ ? ending_patience : 0s);
  while (os::now() < deadline && wait(false, deadline)) heard_.clear();
  if (!process_) return;
  process_->signal(SIGKILL);
  process_->wait();
}

bool Shell::wait(bool is_writing, Instant deadline) {
  std::array<pollfd, 2> ends{
      {{output_.get(), POLLIN, 0}, {is_writing ? input_.get() : -1, POLLOUT, 0}}};
  const bool had_ended = !process_ || process_->has_ended();
  os::poll_until(ends, std::min<Instant>(deadline, os::now() + 100ms));
  // A master connection that ssh leaves behind may keep the pipe open.
  if (ends[0].revents == 0) return !had_ended;
  const std::string more = os::read_some(output_.get());
  if (heard_.size() > most_heard) heard_.erase(0, most_heard / 2);
  heard_ += more;
  return !more.empty();
}

bool Shell::idle() {
  heard_.clear();
  return wait(false, Instant::max());
}

Error Shell::failure(bool has_ended) const {
  std::vector<std::string_view> lines = split(trim(heard_), '\n');
  std::string cause = printable(trim(lines.back()));
  if (!has_ended)
    cause = has_answered_ ? "it stopped answering"
                          : "ssh got no answer in " + to_string(login_patience);
  if (cause.empty()) cause = "the connection was closed";
  if (queue_stop_) {
    // The last line of srun's says only that it has given up.
    const auto reason =
        std::ranges::find_if(lines, [](std::string_view line) { return !trim(line).empty(); });
    return {ErrorCode::unreachable,
            reason == lines.end() ? cause : printable(reason->substr(0, 300)),
            "check the options with srun, and that a node's TMPDIR has room and lets programs run"};
  }
  return {ErrorCode::unreachable, cause.substr(0, 300),
          has_answered_ || command_.empty()
              ? "check that its home has room, and lets programs run, or choose another with "
                "--remote-home"
              : fmt::format("check that `{}` logs in without a question", command_)};
}

void Shell::say(std::string_view bytes) {
  for (Instant deadline = os::now() + step_patience; !bytes.empty();) {
    const ssize_t count = ::write(input_.get(), bytes.data(), bytes.size());
    if (count > 0) {
      bytes.remove_prefix(count);
      deadline = os::now() + step_patience;
    } else if (!wait(errno == EAGAIN, deadline)) {
      throw failure(true);
    } else if (os::now() > deadline) {
      throw failure(false);
    }
  }
}

std::string Shell::hear() {
  const Instant deadline = os::now() + (has_answered_ ? step_patience : login_patience);
  while (true) {
    const std::size_t start = heard_.find(marker);
    if (const std::size_t end = heard_.find('\n', start); end != std::string::npos) {
      std::string line = heard_.substr(start + marker.size(), end - start - marker.size());
      heard_.erase(0, end + 1);
      has_answered_ = true;
      return line;
    }
    if (!wait(false, deadline)) throw failure(true);
    if (queue_stop_ && !has_answered_ ? queue_stop_->stop_requested() : os::now() > deadline)
      throw failure(false);
  }
}

}  // namespace isobar::deploy
