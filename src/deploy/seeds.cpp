#include "deploy/seeds.h"

#include <algorithm>

namespace isobar::deploy {
namespace {

constexpr int sent_at_once = 2;  // With one, a slow host would hold up all.
constexpr auto turn_patience = 30s;

}  // namespace

Seeds::Turn::Turn(Seeds& seeds, const std::string& system) : seeds_{seeds} {
  std::unique_lock lock{seeds.mutex_};
  ++seeds.waiting_;
  seeds.changed_.wait_for(lock, turn_patience, [&] {
    // Hosts that cannot dial one another all get it from here, side by side.
    if (seeds.failures_ > seeds.successes_) return true;
    const auto free = std::ranges::find_if(
        seeds.seeds_, [&](const Seeder& seed) { return !seed.is_busy && seed.system == system; });
    if (free != seeds.seeds_.end()) seed_ = &*free;
    return seed_ != nullptr || seeds.sending_ < sent_at_once;
  });
  --seeds.waiting_;
  if (seed_ != nullptr) seed_->is_busy = true;
  if (seed_ == nullptr) ++seeds.sending_;
  seeds.changed_.notify_all();
}

Seeds::Turn::~Turn() {
  const std::scoped_lock lock{seeds_.mutex_};
  if (seed_ != nullptr) {
    seed_->is_busy = false;
    ++seeds_.successes_;
  } else {
    --seeds_.sending_;
  }
  seeds_.changed_.notify_all();
}

void Seeds::Turn::fail() {
  const std::scoped_lock lock{seeds_.mutex_};
  seeds_.seeds_.remove_if(
      [failed = std::exchange(seed_, nullptr)](const Seeder& seed) { return &seed == failed; });
  ++seeds_.failures_;
  ++seeds_.sending_;
  seeds_.changed_.notify_all();
}

void Seeds::add(Seeder seed) {
  const std::scoped_lock lock{mutex_};
  seeds_.push_back(std::move(seed));
  changed_.notify_all();
}

void Seeds::retire(const std::string& host) {
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [&] {
    const auto seed = std::ranges::find(seeds_, host, &Seeder::host);
    return seed == seeds_.end() || (!seed->is_busy && waiting_ == 0);
  });
  seeds_.remove_if([&](const Seeder& seed) { return seed.host == host; });
}

}  // namespace isobar::deploy
