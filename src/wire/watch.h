#pragma once

#include "leases/daily_budget.h"
#include "tuning/patient.h"
#include "wire/control.pb.h"
#include "wire/watch.pb.h"

// Text that is decoded is made safe to print.
namespace isobar::wire {

Request enclose(const WatchRequest& request);
Reply enclose(const WatchReply& reply);

Measurement encode(const tuning::Measurement& measurement);
tuning::Measurement decode(const Measurement& message);
GridEvent encode(const tuning::Event& event);
tuning::Event decode(const GridEvent& message);
Finding encode(const tuning::Finding& finding);
tuning::Finding decode(const Finding& message);
tuning::HostFacts decode(const HostFacts& message);
BudgetAccount encode(const leases::DailyBudget& budget);
leases::DailyBudget decode(const BudgetAccount& message);

}  // namespace isobar::wire
