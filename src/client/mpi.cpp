#include "client/mpi.h"

#include <algorithm>
#include <bit>

#include <arpa/inet.h>
#include <fmt/format.h>
#include <unistd.h>

#include "base/text.h"
#include "client/link.h"
#include "client/running.h"
#include "os/address.h"
#include "placement/ranks.h"

namespace isobar::client {
namespace {

constexpr int widest_subnet_bits = 8;
constexpr const char* mpi_cpus_variable = "ISOBAR_MPI_CPUS";

// mpirun would start its own machine's ranks by itself, and put them first.
constexpr std::string_view own_host_disguise = ".isobar";

std::string name_for_mpirun(const std::string& host) {
  const std::string own = os::host_name();
  const bool is_own = split(host, '.').front() == split(own, '.').front() || host == "localhost";
  return is_own || host.ends_with(own_host_disguise) ? host + std::string{own_host_disguise} : host;
}

/// Left to itself Open MPI tries every interface, and hangs on one such as Docker's.
std::string subnet_of(const std::vector<const directory::Host*>& hosts) {
  std::vector<std::uint32_t> addresses;
  for (const directory::Host* host : hosts) {
    const directory::HostRecord& record = *host->record;
    in_addr address{};
    if (record.addresses.empty() || record.is_advertised ||
        ::inet_pton(AF_INET, os::Address::parse(record.addresses.front()).ip().c_str(), &address) !=
            1)
      return "";
    addresses.push_back(ntohl(address.s_addr));
  }
  const auto [low, high] = std::ranges::minmax(addresses);
  const int bits = std::min(24, std::countl_zero(low ^ high));
  if (bits < widest_subnet_bits) return "";
  const std::uint32_t first = low >> (32 - bits) << (32 - bits);
  return fmt::format("{}.{}.{}.0/{}", first >> 24, (first >> 16) & 255, (first >> 8) & 255, bits);
}

}  // namespace

MpiPlan plan_mpi(Client& client, const MpiRequest& request) {
  const access::Identity& user = client.link().user(access::Right::run);
  const std::optional<network::Map> map = client.map();
  const directory::Directory& grid = client.directory();
  Random random{os::random_seed()};
  auto offers = placement::rank(grid, request.hosts, user, {request.needs}, random);
  placement::check_any_takes(offers, user);
  for (placement::Estimate& offer : offers) {
    placement::Capacity& capacity = offer.capacity;
    if (request.most_per_host > 0)
      capacity.slots = std::min(capacity.slots, capacity.taken + request.most_per_host);
  }
  MpiPlan plan;
  plan.cpus_per_rank = request.needs.cpus;
  std::vector<const directory::Host*> hosts;
  for (const auto& [host, ranks] :
       placement::place_ranks(grid, map ? &*map : nullptr, offers, request.ranks)) {
    plan.blocks.push_back({host->record->name, grid.site_of(*host), ranks});
    hosts.push_back(host);
  }
  plan.subnet = subnet_of(hosts);
  hosts.push_back(&client.link().own_host());
  if (client.link().is_local()) plan.subnet_with_caller = subnet_of(hosts);
  return plan;
}

int mpi_login(Client& client, std::string host, const std::string& script) {
  if (host.ends_with(own_host_disguise)) host.resize(host.size() - own_host_disguise.size());
  Command command{.words = {"sh", "-c", script}, .reads_input = false};
  const std::string blocks = os::environment(mpi_cpus_variable).value_or("");
  for (const std::string_view block : split(blocks, ',')) {
    if (block.starts_with(host + ":"))
      command.needs.cpus = parse_number<std::uint32_t>(block.substr(host.size() + 1)).value_or(1);
  }
  command.on_output = [](std::size_t, bool is_error, std::string_view bytes) {
    os::write_all(is_error ? STDERR_FILENO : STDOUT_FILENO, bytes);
  };
  const CommandResult result = run_on(client, {host}, command).front();
  if (result.failure) throw result.failure->within(host);
  return result.as_shell_would();
}

std::vector<std::string> prepare_mpirun(const MpiPlan& plan,
                                        const std::vector<std::string>& words) {
  const std::string program = std::filesystem::read_symlink("/proc/self/exe");
  if (program.find_first_of(" :") != std::string::npos) {
    throw Error{ErrorCode::bad_input, fmt::format("Open MPI cannot call {}", quoted(program)),
                "move isobar to a path with no space or colon"};
  }
  std::vector<std::string> blocks;
  std::string cpus;
  std::uint32_t ranks = 0;
  for (const MpiPlan::Block& block : plan.blocks) {
    blocks.push_back(fmt::format("{}:{}", name_for_mpirun(block.host), block.ranks));
    cpus += fmt::format("{}:{},", block.host, block.ranks * plan.cpus_per_rank);
    ranks += block.ranks;
  }
  const std::string hosts = fmt::format("{}", fmt::join(blocks, ","));
  ::setenv(mpi_cpus_variable, cpus.c_str(), 1);

  const std::vector<std::pair<std::string, std::string>> settings{
      {"plm", "rsh"},
      {"plm_rsh_agent", fmt::format("{} {} --", program, mpi_login_command)},
      {"plm_rsh_no_tree_spawn", "1"},  // Only this machine has the user's credentials.
      {"routed", "direct"},
      {"orte_leave_session_attached", "1"},  // So that the ranks end with their caller.
      {"orte_keep_fqdn_hostnames", "1"},
      {"if_base_do_not_resolve", "1"},  // The grid's names need not be in the DNS.
      {"regx", "naive"},
      {"rmaps_base_mapping_policy", "slot"},
      {"hwloc_base_binding_policy", "none"},  // Other work shares these hosts.
      {"btl_tcp_if_include", plan.subnet},
      {"oob_tcp_if_include", plan.subnet_with_caller}};
  for (const auto& [name, value] : settings) {
    if (!value.empty()) ::setenv(("OMPI_MCA_" + name).c_str(), value.c_str(), 0);
  }
  std::vector<std::string> command{"mpirun", "--host", hosts, "-n", std::to_string(ranks)};
  command.insert(command.end(), words.begin(), words.end());
  return command;
}

}  // namespace isobar::client
