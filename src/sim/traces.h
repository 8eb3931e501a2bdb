#pragma once

#include <string>
#include <vector>

#include "sim/world.h"

namespace isobar::sim {

/// A recorded load, which repeats.
struct Trace {
  std::vector<double> values;
  Seconds step{};
};

/// Every series in files that `isobar forecast` can read. Throws Error, with the file's name.
std::vector<Trace> load_traces(const std::vector<std::string>& files);

/// Each wire between routers follows one of the traces from a random start, and loses half of its
/// capacity at that trace's peak.
void add_traffic(World& world, const std::vector<Trace>& traces, Random& random);

/// Each host follows one of the traces, which say how many percent of it others use.
void add_load(World& world, const std::vector<Trace>& traces, Random& random);

}  // namespace isobar::sim
