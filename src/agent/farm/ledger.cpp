#include "agent/farm/ledger.h"

namespace isobar::agent {
namespace {

constexpr unsigned spare_starts = 8;  // For results that were lost, and tasks that had to move.

}  // namespace

Task<> StartLedger::load() {
  return core_.in_store([this](store::Tables& tables) {
    for (auto& [first, counts] : tables.jobs().starts(key())) counts_[first] = std::move(counts);
  });
}

bool StartLedger::count(const wire::SignedBundle& bundle, std::uint64_t task) {
  const std::uint64_t first = bundle.bundle.first();
  std::string& counts = counts_[first];
  counts.resize(wire::most_tasks_in_bundle);
  char& starts = counts[task - first];
  if (static_cast<unsigned char>(starts) >= std::min(job_.job.tries() + spare_starts, 127U))
    return false;
  ++starts;
  unsaved_.insert(first);
  return true;
}

void StartLedger::save() {
  if (unsaved_.empty()) return;
  std::map<std::uint64_t, std::string> changed;
  for (const std::uint64_t first : std::exchange(unsaved_, {})) changed[first] = counts_[first];
  // A later signature on the same round may last a little longer.
  core_.store.submit([changed = std::move(changed), round = key(),
                      expires = os::wall_now() + 2 * access::job_lifetime](store::Tables& tables) {
    for (const auto& [first, counts] : changed)
      tables.jobs().put_starts(round, first, counts, expires);
  });
}

}  // namespace isobar::agent
