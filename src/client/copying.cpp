#include "client/copying.h"

#include <deque>

#include "base/text.h"
#include "broadcast/load.h"
#include "broadcast/reservations.h"
#include "client/delivery.h"
#include "client/named_sources.h"
#include "transfer/paths.h"

namespace isobar::client {
namespace {

constexpr std::size_t most_deliveries_at_once = 16;
constexpr Seconds progress_period = 200ms;
// After this long, a copy's own pace says as much as the model does.
constexpr Seconds pace_half_trust = 2s;
// To make, close and rename one file on a local disk. See docs/copying.md.
constexpr Seconds time_per_file = 30us;
// Knocking, TLS, the offer and the last report, beyond what `cost` counts for bare TCP.
constexpr double setup_round_trips = 3.5;
constexpr Seconds setup_time = 15ms;

/// The sources that travel together: those of one host.
std::vector<std::vector<CopySource>> group_sources(const std::vector<CopySource>& sources) {
  std::map<std::tuple<std::string, bool, bool>, std::size_t> places;
  std::set<std::pair<std::string, std::string>> names;
  std::vector<std::vector<CopySource>> groups;
  for (const CopySource& source : sources) {
    const std::string name = transfer::name_of_source(source.path);
    if (!name.empty() && !names.emplace(source.is_gathered ? source.host : "", name).second) {
      throw Error{
          ErrorCode::bad_input,
          fmt::format("two sources are named {}, and one would replace the other", quoted(name)),
          "copy them to different folders, or gather them as in n[1-2]:PATH"};
    }
    const auto [place, is_new] = places.try_emplace(
        {source.host, source.is_gathered, source.ware != nullptr}, groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(source);
  }
  return groups;
}

Seconds disk_time(const directory::Host* host, bool is_reading, Bytes size) {
  if (host == nullptr) return {};
  const directory::Status& status = host->record->status;
  const Bandwidth speed = is_reading ? status.disk_read_speed : status.disk_write_speed;
  return speed > Bandwidth{} ? size / speed : Seconds{};
}

class Copying {
 public:
  Copying(Client& client, const CopyRequest& request)
      : setting_{.link = client.link(), .request = request, .map = client.map()} {
    for (std::vector<CopySource>& sources : group_sources(request.sources))
      deliveries_.emplace_back(setting_, std::move(sources));
    setting_.limit_each = request.limit * (1.0 / static_cast<double>(width()));
    if (!setting_.map) return;
    const WallTime now = os::wall_now();
    load_ = broadcast::load_on(*setting_.map, client.hosts(), now);
    if (const auto rate = broadcast::mean_rate(client.hosts(), request.reservation, now)) {
      load_ = {};
      ceiling_ = *rate;
    }
  }

  Task<> run(CopyReport& report) {
    std::vector<Task<>> tasks;
    for (std::size_t i = 0; i < width(); ++i) tasks.push_back(deliver());
    tasks.push_back(show_progress());
    co_await setting_.link.loop().all(std::move(tasks));
    report.duration = os::now() - start_;
    report.predicted = predict();
    for (Delivery& delivery : deliveries_) {
      delivery.add_to(report);
      delivery.tell_result(report.predicted, report.duration, deliveries_.size() == 1);
    }
    co_await transport::sleep_until(os::now() + 1ms);  // Lets the results leave.
  }

 private:
  std::size_t width() const { return std::min(deliveries_.size(), most_deliveries_at_once); }

  Task<> deliver() {
    while (started_ < deliveries_.size()) {
      try {
        co_await deliveries_[started_++].run();
      } catch (const Error&) {
        ended_ = started_ = deliveries_.size();
        changed_.notify();
        throw;
      }
      ++ended_;
      changed_.notify();
    }
  }

  Task<> show_progress() {
    for (Instant due = start_ + progress_period; ended_ < deliveries_.size();) {
      if (co_await changed_.wait(due)) continue;
      due = os::now() + progress_period;
      if (setting_.request.on_progress) setting_.request.on_progress(progress());
    }
  }

  CopyProgress progress() const {
    CopyProgress progress;
    double moved = 0;
    for (const Delivery& delivery : deliveries_) {
      if (delivery.round() == nullptr) continue;
      const std::vector<CopyRound::Party>& parties = delivery.round()->parties();
      const auto done = [](const CopyRound::Party& party) {
        return party.state.twin().empty() ? party.state.copied_bytes() + party.state.skipped_bytes()
                                          : party.state.total_bytes();
      };
      const CopyRound::Party& slowest =
          *std::ranges::min_element(parties.begin() + 1, parties.end(), {}, done);
      const std::uint64_t total = parties.front().state.total_bytes();
      progress.total += {total};
      progress.done += {std::min(total, done(slowest))};
      progress.sent += delivery.sent();
      moved += static_cast<double>(slowest.state.copied_bytes());
    }
    if (moved == 0) return progress;
    const auto left = static_cast<double>(progress.total.count - progress.done.count);
    const Seconds elapsed = os::now() - start_;
    const Seconds by_pace = elapsed * left / moved;
    const std::optional<Seconds> whole = predict();
    const double trust = elapsed / (elapsed + pace_half_trust);
    progress.left =
        whole ? trust * by_pace + (1 - trust) * *whole * left / (left + moved) : by_pace;
    return progress;
  }

  /// For what turns out to be missing, by the model as it stood before the copy.
  std::optional<Seconds> predict() const try {
    const std::optional<network::Map>& map = setting_.map;
    if (!map || setting_.request.is_dry_run) return std::nullopt;
    std::vector<network::Transfer> hops;
    Seconds at_the_ends{};
    Seconds round_trip{};
    for (const Delivery& delivery : deliveries_) {
      if (delivery.round() == nullptr) continue;
      const std::vector<CopyRound::Party>& parties = delivery.round()->parties();
      const wire::CopyState& source = parties.front().state;
      const Bytes size{source.total_bytes() -
                       std::min(source.total_bytes(), source.skipped_bytes())};
      const Seconds for_files = time_per_file * (source.total_files() - source.skipped_files());
      for (const CopyRound::Party& party : parties) {
        const bool is_source = party.order.has_sending();
        const directory::Host* const place = setting_.location(party.host);
        at_the_ends = std::max(at_the_ends, for_files + disk_time(place, is_source, size));
        if (is_source || place == setting_.location(parties[party.parent].host)) continue;
        const auto path = setting_.path(parties[party.parent].host, party.host);
        if (!path) return std::nullopt;
        hops.push_back({*path, size, std::min(ceiling_, setting_.limit_each)});
        round_trip = std::max(round_trip, map->round_trip(*path));
      }
    }
    if (hops.empty()) return std::nullopt;
    const auto costs = broadcast::predict_relayed(*map, hops, load_);
    return std::max(network::last_to_finish(costs).duration, at_the_ends) + setup_time +
           setup_round_trips * round_trip;
  } catch (const Error&) {
    return std::nullopt;  // The survey lost one of the paths.
  }

  const Instant start_ = os::now();
  CopySetting setting_;
  broadcast::Load load_;
  Bandwidth ceiling_ = Bandwidth::unlimited();
  std::deque<Delivery> deliveries_;
  std::size_t started_ = 0;
  std::size_t ended_ = 0;
  transport::Event changed_;
};

}  // namespace

CopyReport copy(Client& client, const CopyRequest& request) {
  client.require(access::Right::files);
  if (request.sources.empty())
    throw Error{ErrorCode::bad_input, "there is nothing to copy",
                "name a source and a destination"};
  return with_named_sources(client, request, [&](const CopyRequest& plain) {
    Copying copying{client, plain};
    CopyReport report;
    client.link().loop().run_until_done(copying.run(report));
    return report;
  });
}

}  // namespace isobar::client
