#include "mapper/budget.h"

#include <algorithm>
#include <limits>

namespace isobar::mapper {
namespace {
constexpr Bytes least_allowance{50'000};
}

Budget::Budget(std::vector<Allowance> allowances) {
  for (Allowance& allowance : allowances) accounts_.push_back({std::move(allowance)});
}

Bytes Budget::Account::left() const {
  return {allowance.limit.count - std::min(spent, allowance.limit).count};
}

void Budget::allot(std::span<Experiment> experiments) const {
  std::vector<Flow*> flows;
  for (Experiment& experiment : experiments) {
    for (Flow& flow : experiment.flows) {
      flow.allowance = {std::numeric_limits<std::int64_t>::max()};
      flows.push_back(&flow);
    }
  }
  for (const Account& account : accounts_) {
    std::vector<Flow*> charged = flows;
    std::erase_if(charged,
                  [&](Flow* flow) { return !account.allowance.senders.contains(flow->path.from); });
    for (Flow* flow : charged) {
      flow->allowance = std::min(flow->allowance, Bytes{account.left().count / charged.size()});
      if (flow->allowance < least_allowance) throw BudgetSpent{account.allowance};
    }
  }
}

void Budget::charge(std::span<const Experiment> experiments,
                    std::span<const Observation> observations) {
  const Account* exhausted = nullptr;
  for (std::size_t i = 0; i < experiments.size(); ++i) {
    for (std::size_t f = 0; f < experiments[i].flows.size(); ++f) {
      const Flow& flow = experiments[i].flows[f];
      const FlowResult& result = observations[i].flows[f];
      sent_ += result.sent;
      for (Account& account : accounts_) {
        if (!account.allowance.senders.contains(flow.path.from)) continue;
        account.spent += result.sent;
        if (result.was_cut_short && (exhausted == nullptr || account.left() < exhausted->left())) {
          exhausted = &account;
        }
      }
    }
  }
  if (exhausted != nullptr) throw BudgetSpent{exhausted->allowance};
}

}  // namespace isobar::mapper
