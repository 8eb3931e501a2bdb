#pragma once

#include <string>
#include <vector>

#include "mapper/testbed.h"

namespace isobar::mapper {

/// A limit on what some hosts may send between them.
struct Allowance {
  std::string name;  ///< A site, or empty for the whole survey.
  HostSet senders;
  Bytes limit;
};

/// Thrown when an experiment that the map needs does not fit.
struct BudgetSpent {
  Allowance allowance;
};

/// Keeps a survey's traffic within its allowances.
class Budget {
 public:
  explicit Budget(std::vector<Allowance> allowances);

  /// Divides what is left among the flows, so that together they cannot overspend.
  void allot(std::span<Experiment> experiments) const;
  /// Throws BudgetSpent if a flow was cut short, since its rate then means little.
  void charge(std::span<const Experiment> experiments, std::span<const Observation> observations);
  Bytes sent() const { return sent_; }

 private:
  struct Account {
    Allowance allowance;
    Bytes spent;

    Bytes left() const;
  };
  std::vector<Account> accounts_;
  Bytes sent_;
};

}  // namespace isobar::mapper
