// Client::run: a remote command that behaves like a local one.
#include <algorithm>
#include <csignal>

#include <fcntl.h>
#include <unistd.h>

#include "client/client.h"
#include "client/link.h"
#include "os/poll.h"
#include "placement/best_host.h"

namespace isobar::client {
namespace {

constexpr Seconds start_patience = 10s;
constexpr Seconds signal_patience = 2s;

/// Blocks until there is input, or until the process is winding up.
std::string read_input(const std::stop_token& stop) {
  const os::Pipe wake = os::make_pipe();
  const std::stop_callback on_stop{stop, [&] { os::write_all(wake.write.get(), "."); }};
  while (!stop.stop_requested()) {
    std::array<pollfd, 2> ready{{{STDIN_FILENO, POLLIN, 0}, {wake.read.get(), POLLIN, 0}}};
    os::poll_until(ready, os::now() + 1h);
    if (ready[0].revents == 0) continue;
    // What is typed while we are in the background is not ours, and reading it would stop us.
    const pid_t foreground = ::tcgetpgrp(STDIN_FILENO);
    if (foreground < 0 || foreground == ::getpgrp()) return os::read_some(STDIN_FILENO);
    os::poll_until(std::span{ready}.subspan(1), os::now() + 200ms);
  }
  return {};
}

class Run {
 public:
  Run(Link& link, const Command& command, const std::vector<const directory::Host*>& hosts)
      : link_{link}, command_{command}, signals_{link.loop().get_executor()} {
    for (const directory::Host* host : hosts)
      remotes_.push_back({.host = host, .result = {host->record->name}});
    for (const int number : {SIGINT, SIGTERM, SIGQUIT, SIGUSR1, SIGUSR2, SIGTSTP})
      signals_.add(number);
    if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) signals_.add(SIGHUP);  // nohup still works.
  }

  static Task<> drive(std::shared_ptr<Run> run, wire::Request request) {
    std::vector<Task<>> tasks;
    for (std::size_t i = 0; i < run->remotes_.size(); ++i) tasks.push_back(run->follow(i, request));
    run->link_.loop().spawn(forward_input(run));
    run->link_.loop().spawn(forward_signals(run));
    co_await run->link_.loop().all(std::move(tasks));
    run->signals_.cancel();
    run->signals_.clear();
  }

  std::vector<CommandResult> results() const {
    std::vector<CommandResult> results;
    results.reserve(remotes_.size());
    for (const Remote& remote : remotes_) results.push_back(remote.result);
    return results;
  }

 private:
  struct Remote {
    const directory::Host* host = nullptr;
    CommandResult result;
    std::unique_ptr<transport::Stream> stream;
    std::size_t input_in_flight = 0;
    bool owes_answer = false;
    bool has_ended = false;
  };

  Task<> follow(std::size_t index, const wire::Request& request) {
    Remote& remote = remotes_[index];
    try {
      remote.stream =
          std::make_unique<transport::Stream>(co_await link_.open(remote.host, request));
      changed_.notify();
      // The first reply says that the command has started. After that it may be silent for ever.
      for (Instant deadline = os::now() + start_patience; !remote.has_ended;
           deadline = transport::never) {
        const wire::Reply reply = co_await wire::next_reply(*remote.stream, deadline);
        co_await on_reply(index, reply);
      }
    } catch (const Error& error) {
      remote.result.failure = error;
    }
    remote.has_ended = true;
    changed_.notify();
  }

  Task<> on_reply(std::size_t index, const wire::Reply& reply) {
    Remote& remote = remotes_[index];
    if (reply.has_output() || reply.has_errors()) {
      // On another thread, so that signals still get through while the reader is slow.
      const std::function<void(std::stop_token)> write = [&](const std::stop_token&) {
        command_.on_output(index, reply.has_errors(),
                           reply.has_errors() ? reply.errors() : reply.output());
      };
      co_await link_.loop().offload(write);
    } else if (reply.has_exit()) {
      remote.result.code = reply.exit().code();
      remote.result.signal = reply.exit().signal();
      remote.has_ended = true;
    } else {
      remote.input_in_flight -=
          std::min<std::size_t>(remote.input_in_flight, reply.input_taken_bytes());
      remote.owes_answer = remote.owes_answer && !reply.has_done();
      changed_.notify();
    }
  }

  void post_to_all(const wire::Input& input) {
    for (Remote& remote : remotes_) {
      if (remote.has_ended) continue;
      if (remote.stream) wire::post(*remote.stream, input);
      remote.input_in_flight += input.data().size();
      remote.owes_answer = remote.owes_answer || input.has_signal();
    }
  }

  static Task<> forward_input(std::shared_ptr<Run> run) {
    const auto is_behind = [](const Remote& remote) {
      return !remote.has_ended && (!remote.stream || remote.input_in_flight >= wire::input_window);
    };
    const auto input = std::make_shared<wire::Input>();
    const std::function<void(std::stop_token)> read =
        [input, reads = run->command_.reads_input](const std::stop_token& stop) {
          input->set_data(reads ? read_input(stop) : "");
        };
    while (true) {
      while (std::ranges::any_of(run->remotes_, is_behind)) co_await run->changed_.wait();
      if (std::ranges::all_of(run->remotes_, &Remote::has_ended)) co_return;
      co_await run->link_.loop().offload(read);
      run->post_to_all(*input);
      if (input->data().empty()) co_return;
    }
  }

  /// False if some host did not confirm it: it is out of reach, or our output is stuck.
  Task<bool> forward(int number) {
    wire::Input input;
    input.set_signal(number);
    post_to_all(input);
    const Instant deadline = os::now() + signal_patience;
    const auto is_silent = [](const Remote& remote) {
      return !remote.has_ended && remote.owes_answer;
    };
    while (std::ranges::any_of(remotes_, is_silent) && os::now() < deadline)
      co_await changed_.wait(deadline);
    co_return std::ranges::none_of(remotes_, is_silent);
  }

  static Task<> forward_signals(std::shared_ptr<Run> run) {
    while (true) {
      asio::error_code cancelled;
      const int number =
          co_await run->signals_.async_wait(asio::redirect_error(asio::use_awaitable, cancelled));
      if (cancelled) co_return;
      const bool confirmed = co_await run->forward(number == SIGTSTP ? SIGSTOP : number);
      if (number == SIGTSTP) {
        std::raise(SIGSTOP);
        co_await run->forward(SIGCONT);
      } else if (!confirmed && number != SIGUSR1 && number != SIGUSR2) {
        // Dying closes the streams, and each agent then kills its command.
        std::signal(number, SIG_DFL);
        std::raise(number);
      }
    }
  }

  Link& link_;
  const Command& command_;
  std::vector<Remote> remotes_;
  asio::signal_set signals_;
  transport::Event changed_;
};

}  // namespace

std::vector<CommandResult> Client::run(const Command& command) {
  const access::Identity& user = link_->user(access::Right::run);
  std::vector<const directory::Host*> chosen;
  for (const std::string& name : command.hosts)
    chosen.push_back(&directory::find_host(hosts(), name));
  if (chosen.empty()) {
    Random random{os::random_seed()};
    chosen.push_back(&placement::best_host(directory(), {.where = command.where}, user, random));
  }
  std::vector<HostId> targets;
  targets.reserve(chosen.size());
  for (const directory::Host* host : chosen) targets.push_back(host->record->id);

  wire::Claim claim;
  claim.mutable_run()->mutable_words()->Add(command.words.begin(), command.words.end());
  std::error_code folder_is_gone;
  claim.mutable_run()->set_folder(std::filesystem::current_path(folder_is_gone));
  wire::Request request;
  *request.mutable_run() = link_->sign(claim, access::Right::run, targets);

  const auto run = std::make_shared<Run>(*link_, command, chosen);
  link_->loop().run_until_done(Run::drive(run, std::move(request)));
  return run->results();
}

}  // namespace isobar::client
