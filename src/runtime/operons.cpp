#include "isobar/operons.h"

#include <unistd.h>

#include "base/text.h"
#include "library/launching.h"
#include "os/machine.h"
#include "runtime/birth.h"
#include "runtime/core.h"

namespace isobar::runtime {
namespace {

constexpr std::size_t most_operons = 4096;
constexpr std::size_t longest_line = 64 << 10;

/// Passes on whole lines, so that those of different operons do not mix.
void pass_lines(std::string& held, int descriptor, bool is_last) {
  const std::size_t size =
      is_last || held.size() > longest_line ? held.size() : held.rfind('\n') + 1;
  os::write_all(descriptor, std::string_view{held}.substr(0, size));
  held.erase(0, size);
}

}  // namespace

struct Operons::State {
  struct Child {
    std::string output;
    std::string errors;
    bool is_ready = false;
  };

  void on_output(std::size_t rank, bool is_error, std::string_view bytes) {
    Child& child = children[rank];
    std::string& held = (is_error ? child.errors : child.output) += bytes;
    const std::size_t cry = is_error && !child.is_ready ? held.find(birth_cry) : std::string::npos;
    if (cry != std::string::npos) {
      held.erase(cry, birth_cry.size());
      child.is_ready = true;
      const Turn turn{core.engine()};
      ++ready;
    }
    pass_lines(held, is_error ? STDERR_FILENO : STDOUT_FILENO, false);
  }

  void on_end(std::size_t rank, RunResult result) {
    Child& child = children[rank];
    pass_lines(child.output, STDOUT_FILENO, true);
    pass_lines(child.errors, STDERR_FILENO, true);
    if (!result.failure && (result.status != 0 || !child.is_ready)) {
      result.failure =
          Error{ErrorCode::incomplete,
                fmt::format("operon {} on {} ended with status {}{}", rank, result.host,
                            result.status, child.is_ready ? "" : " before it made a Context"),
                "see its output"};
    }
    const Turn turn{core.engine()};
    ++ended;
    if (!failure) failure = result.failure;
  }

  void run(const std::vector<library::Command>& commands, const std::stop_token& stop) try {
    library::run_commands(
        *client, commands,
        {std::bind_front(&State::on_output, this), std::bind_front(&State::on_end, this)}, stop);
  } catch (const Error& error) {
    const Turn turn{core.engine()};
    failure = error;
  }

  /// False at the deadline. Throws the first failure.
  bool wait_for_all(const std::size_t& count, Instant deadline) {
    Turn turn{core.engine()};
    core.engine().wait(turn, [&] { return count == addresses.size() || failure; }, deadline);
    throw_if(failure);
    return count == addresses.size();
  }

  Core& core;
  std::unique_ptr<client::Client> client;
  std::vector<Address> addresses;
  std::vector<std::string> hosts;
  std::vector<Child> children;
  // These three are under the core's lock.
  std::size_t ready = 0;
  std::size_t ended = 0;
  std::optional<Error> failure;
  std::unique_ptr<library::Staging> staging;
  std::jthread thread;
};

Operons::Operons(Context& context, const Launch& launch, const Listing& listing)
    : Domain{context, listing},
      state_{std::make_unique<State>(State{*core_, core_->residence().passport().connect()})} {
  if (launch.count > most_operons)
    throw Error{ErrorCode::bad_input, "that is more than 4096 operons", "start them in groups"};
  State& state = *state_;
  const auto hosts = library::place_operons(*state.client, launch.on, launch.count, launch.memory);
  std::error_code missing;
  os::path program = launch.program;
  if (!launch.is_installed || program == Launch{}.program) program = canonical(program, missing);
  if (missing) {
    throw Error{ErrorCode::not_found,
                fmt::format("there is no {}", quoted(launch.program.native())),
                "give the program's path on this machine"};
  }
  if (!launch.is_installed)
    state.staging = std::make_unique<library::Staging>(*state.client, program, hosts);

  std::vector<std::string> tokens;
  for (const directory::Host* host : hosts) {
    const library::OperonKey key{os::random_bytes(library::nonce_size), launch.lifetime,
                                 launch.lends_rights};
    tokens.push_back(library::lend_to_operon(*state.client, *host, key));
    state.hosts.push_back(host->record->name);
    state.addresses.push_back({host->record->id.digest,
                               library::operon_id(context.user(), key.nonce).digest,
                               Core::operon_number, Kind::operon});
  }
  std::vector<library::Command> commands;
  for (std::size_t rank = 0; rank < hosts.size(); ++rank) {
    commands.push_back(
        {state.hosts[rank],
         {program},
         to_line({tokens[rank], {context.address(), address(), state.addresses, rank}}),
         {std::string{birth_variable} + "=1"},
         state.staging ? state.staging->program() : library::StagedProgram{}});
    std::ranges::copy(launch.arguments, std::back_inserter(commands.back().words));
  }
  state.children.resize(hosts.size());
  state.thread = std::jthread{[&state, commands = std::move(commands)](
                                  const std::stop_token& stop) { state.run(commands, stop); }};
  if (!state.wait_for_all(state.ready, deadline_after(launch.patience))) {
    throw Error{ErrorCode::incomplete, "not every operon has made its Context in time",
                "make it first thing, or give the launch more patience"};
  }
  for (const Address& operon : state.addresses) context.join(address(), operon);
  for (const Address& operon : state.addresses) context.send(operon, 0);
}

Operons::~Operons() = default;

std::size_t Operons::size() const { return state_->addresses.size(); }
const std::vector<Address>& Operons::addresses() const { return state_->addresses; }
const std::vector<std::string>& Operons::hosts() const { return state_->hosts; }
void Operons::wait() { state_->wait_for_all(state_->ended, never); }

}  // namespace isobar::runtime
