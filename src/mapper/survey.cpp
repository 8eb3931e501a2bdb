#include "mapper/survey.h"

#include <algorithm>

#include "mapper/audits.h"
#include "mapper/discovery.h"
#include "mapper/habits.h"
#include "mapper/host_links.h"
#include "mapper/latency.h"
#include "mapper/succession.h"
#include "mapper/upkeep.h"
#include "network/layout.h"

namespace isobar::mapper {
namespace {

network::Map starting_map(const SurveyPlan& plan) {
  std::vector<std::string> names;
  names.reserve(plan.hosts.size());
  for (const HostFacts& host : plan.hosts) names.push_back(host.name);
  network::Map map =
      network::with_hosts(plan.is_update && plan.earlier ? *plan.earlier : network::Map{}, names);
  if (map.anchor_round_trips.empty()) map.anchor_round_trips = {{Seconds{}}};
  return map;
}

class Surveyor {
 public:
  Surveyor(Testbed& testbed, const SurveyPlan& plan)
      : testbed_{testbed},
        plan_{plan},
        chart_{starting_map(plan), plan.now},
        experimenter_{testbed, chart_, plan.allowances, plan.listens},
        random_{plan.seed} {
    experimenter_.on_round = [this] {
      if (plan_.on_progress) plan_.on_progress(totals());
    };
    for (const network::Link& link : chart_.map().links) {
      placed_ = placed_ | link.paths.sources() | link.paths.destinations();
    }
    is_update_ = placed_.size() >= 2;
    newcomers_ = chart_.hosts() - placed_;
  }

  SurveyResult run() {
    SurveyResult result;
    while (chart_.hosts().size() >= 2) {
      try {
        if (!has_round_trips_) measure_round_trips(testbed_, chart_);
        has_round_trips_ = true;
        is_update_ ? update() : explore();
        locate_links(chart_.edit(), chart_.hosts(), testbed_, random_);
        break;
      } catch (const HostLost& lost) {
        result.lost.push_back({plan_.hosts[lost.host].name, lost.reason});
        chart_.drop_host(lost.host);
        placed_.erase(lost.host);
      } catch (const BudgetSpent& spent) {
        result.exhausted = spent.allowance;
        break;
      }
    }
    result.totals = totals();
    result.map = finish(result.exhausted.has_value());
    return result;
  }

 private:
  Workbench bench() { return {chart_, experimenter_, random_}; }
  SurveyProgress totals() const {
    return {experimenter_.count(), chart_.map().links.size(), experimenter_.sent()};
  }

  void explore() {
    for (int round = 0; round < 2; ++round) {
      Auditor auditor{bench()};
      find_host_links(bench(), chart_.hosts());
      // A network that keeps changing under the survey must not hold it for ever.
      for (std::size_t pass = 0; pass < 12 + chart_.hosts().size(); ++pass) {
        for (int again = 0; again < 3 && chart_.retract_assumptions() > 0; ++again) {
          find_host_links(bench(), chart_.hosts());
        }
        if (!auditor.find_more()) break;
      }
      chart_.edit().unobserved = auditor.unobserved();
      if (!settle_doubts()) break;
    }
    if (experimenter_.is_weary())
      chart_.edit().remarks.emplace_back(
          "the survey gave up on a tangled network, so links may be missing");
    drop_links_that_never_bind();
    learn_habits(bench());
  }

  /// Returns whether a link turned out wider, since it may then have hidden another.
  bool settle_doubts() {
    const auto capacity_of = [&](std::uint32_t id) {
      const auto link = std::ranges::find(chart_.map().links, id, &network::Link::id);
      return link == chart_.map().links.end() ? Bandwidth::unlimited() : link->capacity;
    };
    bool has_widened = false;
    for (const std::uint32_t id : chart_.take_doubts()) {
      const Bandwidth before = capacity_of(id);
      remeasure(bench(), id);
      has_widened = has_widened || capacity_of(id) > before * 1.05;
    }
    chart_.take_doubts();
    return has_widened;
  }

  void update() {
    if (plan_.doubted) {
      if (chart_.hosts().includes({plan_.doubted->from, plan_.doubted->to}))
        check_paths(bench(), {*plan_.doubted});
    } else if (newcomers_.empty()) {
      check_links(bench(), chart_.hosts());
    }
    for (const HostIndex host : (chart_.hosts() - placed_).list()) {
      place_host(bench(), host, placed_);
      placed_.insert(host);
    }
    find_host_links(bench(), newcomers_ & chart_.hosts());
    // A newcomer may be the first host behind a link that nobody has crossed yet.
    for (const HostIndex host : (newcomers_ & chart_.hosts()).list()) {
      const HostSet far = chart_.hosts() - chart_.site_of(host);
      if (far.empty()) continue;
      const HostIndex partner = random_.pick(far.list());
      explain(bench(), challenge(bench(), {{host, partner}, {partner, host}}));
    }
    // It may also be the first that can fill one.
    if (!newcomers_.empty()) Auditor{bench()}.audit_site_edges();
  }

  void drop_links_that_never_bind() {
    for (auto link = static_cast<network::LinkIndex>(chart_.map().links.size()); link-- > 0;) {
      const network::Link& known = chart_.map().links[link];
      if (!known.paths.as_cut(chart_.hosts()) && !plan_refill(bench(), link)) chart_.remove(link);
    }
  }

  network::Map finish(bool is_partial) {
    network::Map map = network::with_hosts(chart_.map(), chart_.map().names(chart_.hosts()));
    if (plan_.earlier && !is_update_) inherit(map, *plan_.earlier);

    std::vector<HostFacts> facts;
    std::vector<network::HostTraffic> traffic;
    for (const HostIndex host : chart_.hosts().list()) {
      facts.push_back(plan_.hosts[host]);
      traffic.push_back(facts.back().traffic);
    }
    name_parts(map, facts);
    for (network::Link& link : map.links) {
      const auto cut = link.paths.as_cut(map.all());
      if (cut && link.measured_at == plan_.now)
        link.background = network::cross_traffic(*cut, traffic);
      if (is_partial) link.confidence /= 2;
    }
    if (is_partial)
      map.remarks.emplace_back("the budget ran out, so links may be missing and times too short");
    map.surveyed_at = plan_.now;
    return map;
  }

  Testbed& testbed_;
  const SurveyPlan& plan_;
  Chart chart_;
  Experimenter experimenter_;
  Random random_;
  HostSet placed_;
  HostSet newcomers_;
  bool is_update_ = false;
  bool has_round_trips_ = false;
};

}  // namespace

SurveyResult survey(Testbed& testbed, const SurveyPlan& plan) {
  return Surveyor{testbed, plan}.run();
}

}  // namespace isobar::mapper
