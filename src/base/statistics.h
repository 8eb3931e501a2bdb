#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace isobar {

/// The value at `fraction` of the way through the sorted values, of which there must be one.
template <class T>
T quantile(std::vector<T> values, double fraction) {
  const auto rank = values.begin() + std::lround(fraction * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), rank, values.end());
  return *rank;
}

template <class T>
T median(std::vector<T> values) {
  return quantile(std::move(values), 0.5);
}

template <class T>
T sum(const std::vector<T>& values) {
  T total{};
  for (const T& value : values) total += value;
  return total;
}

}  // namespace isobar
