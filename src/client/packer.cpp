#include "client/packer.h"

#include "client/location.h"
#include "client/wares.h"
#include "transfer/paths.h"
#include "wire/fields.h"

namespace isobar::client {
namespace {

constexpr std::size_t bundle_size = 32 << 10;

/// What follows `/./`, or else all of it.
std::string after_mark(const std::string& path) {
  const std::size_t mark = path.find("/./");
  return mark == std::string::npos ? path : path.substr(mark + 3);
}

/// Where a task finds the input.
std::string path_for(const std::string& source, const std::vector<std::string>& command) {
  const Location location = location_of(source);
  std::string path = after_mark(location.path);
  if (!location.hosts.empty() && path == location.path) {
    const auto names_it = [&](const std::string& text) {
      return text.find(source) != std::string::npos;
    };
    path = std::ranges::any_of(command, names_it) ? source : transfer::name_of_source(path);
  }
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return path.empty() ? "." : path;
}

}  // namespace

void Packer::add_inputs(const std::vector<std::string>& sources,
                        const std::vector<std::string>& command,
                        google::protobuf::RepeatedPtrField<wire::FarmInput>& inputs) {
  stock(sources);
  for (const std::string& source : sources) {
    wire::FarmInput& input = *inputs.Add();
    input.set_path(path_for(source, command));
    *input.mutable_ware() = wares_.at(source);
    input.set_is_callers(location_of(source).hosts.empty() && after_mark(source) == source);
  }
}

void Packer::pack(const std::vector<FarmTask>& tasks, wire::JobNote& note) {
  if (wares_.size() > most_remembered_wares) wares_.clear();
  std::vector<std::string> sources;
  for (const FarmTask& task : tasks)
    sources.insert(sources.end(), task.inputs.begin(), task.inputs.end());
  stock(std::move(sources));
  wire::Bundle bundle;
  std::size_t size = 0;
  for (const FarmTask& task : tasks) {
    size += (*bundle.add_tasks() = encode(task)).ByteSizeLong();
    if (&task != &tasks.back() && size < bundle_size &&
        std::cmp_less(bundle.tasks_size(), wire::most_tasks_in_bundle))
      continue;
    bundle.set_job(sponsor_.job().id());
    bundle.set_first(std::exchange(packed_, packed_ + bundle.tasks_size()));
    wire::Claim claim;
    claim.set_bundle(std::exchange(bundle, {}).SerializeAsString());
    *note.add_bundles() = sponsor_.sign(claim);
    size = 0;
  }
}

void Packer::release() {
  std::vector<wire::Ware> by_holder;
  for (const auto& [holders, ware] : samples_) by_holder.push_back(ware);
  if (!by_holder.empty()) release_wares(client_, permit_, by_holder);
}

void Packer::stock(std::vector<std::string> sources) {
  std::set<std::string> seen;
  std::erase_if(sources, [&](const std::string& source) {
    return wares_.contains(source) || !seen.insert(source).second;
  });
  if (sources.empty()) return;
  if (samples_.empty()) permit_ = sponsor_.job().permit();
  std::vector<wire::Ware> wares = stock_wares(client_, {.sources = sources,
                                                        .permit = permit_,
                                                        .keeper = sponsor_.holder(),
                                                        .moves_all = sponsor_.job().is_detached()});
  for (std::size_t i = 0; i < sources.size(); ++i) {
    samples_.emplace(wire::texts_of(wares[i].holders()), wares[i]);
    wares_[sources[i]] = std::move(wares[i]);
  }
}

wire::FarmTask Packer::encode(const FarmTask& task) {
  wire::FarmTask message;
  message.set_sequence(task.sequence);
  wire::fill(message.mutable_command(), task.command);
  wire::fill(message.mutable_tag(), task.tag);
  message.set_results(task.results);
  add_inputs(task.inputs, task.command, *message.mutable_inputs());
  for (const std::string& destination : task.returns) {
    wire::FarmReturn& wanted = *message.add_returns();
    wanted.set_path(after_mark(destination));
    wanted.set_destination(destination);
  }
  return message;
}

}  // namespace isobar::client
