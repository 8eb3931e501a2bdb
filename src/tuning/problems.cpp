#include "tuning/problems.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "network/outliers.h"
#include "network/router.h"
#include "tuning/remedies.h"

namespace isobar::tuning {
namespace {

constexpr Seconds findings_last = 7 * 24h;

class Ranking {
 public:
  explicit Ranking(const Knowledge& known) : known_{known} {
    for (const directory::Host& host : known.hosts) add_host(host);
    for (const HostFacts& host : known.facts) {
      if (!host.is_starved_by_slot()) continue;
      problems_.push_back({1 - host.pcie.rate() / host.rated, "pcie", host.name,
                           describe_slot(host), reseat_card(host).advice});
    }
    add_paths();
    if (known.map != nullptr) add_map(*known.map);
    std::ranges::stable_sort(problems_, std::greater{}, &Problem::severity);
  }

  std::vector<Problem> take() { return std::move(problems_); }

 private:
  void add_host(const directory::Host& host) {
    const std::string& name = host.record->name;
    const directory::Status& status = host.record->status;
    if (host.state == directory::State::dead)
      problems_.push_back({1, "down", name, "it does not answer", "Start its agent again"});
    if (!host.may_answer()) return;
    const auto add = [&](double severity, const char* kind, std::string summary) {
      problems_.push_back({severity, kind, name, std::move(summary), "isobar history " + name});
    };
    if (status.cpus > 0 && status.cpu_available < 0.2) {
      add(0.5 - status.cpu_available, "cpu",
          fmt::format("a new process gets {} of a core", percent(status.cpu_available)));
    }
    if (status.memory_free.bits() < 0.03 * status.memory_total.bits())
      add(0.5, "memory", isobar::to_string(status.memory_free) + " of memory are left");
    if (status.disk_free.bits() < 0.02 * status.disk_total.bits())
      add(0.5, "disk", isobar::to_string(status.disk_free) + " of disk are left");
    if (status.network_errors_per_s >= 1)
      add(0.4, "errors",
          fmt::format("its interface has {:.0f} errors a second", status.network_errors_per_s));
  }

  void add_path(double severity, Limit limit, const std::string& from, const std::string& to,
                std::string summary, std::string next_step = "") {
    if (next_step.empty()) next_step = fmt::format("isobar doctor {} {}", from, to);
    problems_.push_back({severity, std::string{to_string(limit)}, fmt::format("{} to {}", from, to),
                         std::move(summary), std::move(next_step)});
  }

  void add_paths() {
    std::map<std::pair<std::string, std::string>, WallTime> examined;
    for (const Finding& finding : known_.findings) {
      if (known_.now - finding.time > findings_last) continue;
      examined[{finding.from, finding.to}] = finding.time;
      judged_.insert({finding.from, finding.to});
      if (finding.remedies.empty()) continue;
      add_path(finding.severity(), finding.limit, finding.from, finding.to,
               fmt::format("{}, as of {} ago", finding.summary,
                           isobar::to_string(std::max(Seconds{}, known_.now - finding.time))),
               finding.remedies.front().advice);
    }
    for (const Measurement& latest : known_.measurements) {
      const std::pair path{latest.from, latest.to};
      if (known_.now - latest.time > findings_last || !latest.figures.contains("loss")) continue;
      if (!examined.try_emplace(path, latest.time).second) continue;
      const double loss = latest.figures.at("loss");
      if (latest.figures.contains("believed_mtu_bytes")) {
        add_path(1, Limit::mtu, latest.from, latest.to, "large packets vanish without a word");
      } else if (loss >= 0.005) {
        add_path(std::min(0.9, 0.3 + 10 * loss), Limit::loss, latest.from, latest.to,
                 fmt::format("it lost {} of its pings", percent(loss)));
      }
    }
  }

  void add_map(const network::Map& map) {
    for (std::string& sentence : network::find_outliers(map)) {
      const std::string host = sentence.substr(0, sentence.find(' '));
      problems_.push_back(
          {0.6, "outlier", host, std::move(sentence), "Check its cable and its port"});
    }
    const network::Router router{map};
    for (const HostFacts& host : known_.facts) add_window(map, router, host);
  }

  /// Of the paths to and from the host, the one that its buffers hold back the most.
  void add_window(const network::Map& map, const network::Router& router, const HostFacts& host) {
    const std::optional<HostIndex> own = map.find(host.name);
    if (!own || !host.tcp) return;
    double least_share = 0.7;
    std::optional<network::Path> worst;
    for (const HostIndex other : (map.all() - HostSet{*own}).list()) {
      for (const network::Path path : {network::Path{*own, other}, network::Path{other, *own}}) {
        const Bytes window = path.to == *own ? host.tcp->receive_window() : host.tcp->send_window();
        const Bandwidth rate = router.rate(path);
        const double share = window / map.round_trip(path) / rate;
        if (!rate.is_limited() || !(share < least_share)) continue;
        least_share = share;
        worst = path;
      }
    }
    if (!worst) return;
    const std::pair names{map.hosts[worst->from].name, map.hosts[worst->to].name};
    if (!judged_.insert(names).second) return;
    add_path(1 - least_share, Limit::window, names.first, names.second,
             fmt::format("the buffers of {} should hold a stream to {} of the link", host.name,
                         percent(least_share)));
  }

  const Knowledge& known_;
  std::set<std::pair<std::string, std::string>> judged_;
  std::vector<Problem> problems_;
};

}  // namespace

std::vector<Problem> rank_problems(const Knowledge& known) { return Ranking{known}.take(); }

}  // namespace isobar::tuning
