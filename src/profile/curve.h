#pragma once

#include <span>
#include <string>
#include <vector>

namespace isobar::profile {

/// One positive number for each parameter of a command.
using Sizes = std::vector<double>;

/// How far apart two sets of sizes are, in ratios.
double distance(const Sizes& a, const Sizes& b);

/// A positive quantity, such as a time, as a function of sizes.
///
/// It is a sum of a few products of powers, with no negative coefficient, fitted for the least
/// relative error. The sum that best predicts each point from the others is chosen, and a simpler
/// one where that is nearly as good. Caches and buffers bend real costs away from any such sum, so
/// it is also scaled by how far the nearest points lie off it, if that passes the same test.
class Curve {
 public:
  struct Point {
    Sizes sizes;
    double value = 0;
  };
  struct Factor {
    double power = 0;
    bool has_logarithm = false;
  };
  struct Term {
    std::vector<Factor> factors;  ///< One for each size.
    double coefficient = 1;
  };

  /// There must be a point, and no two at the same sizes.
  explicit Curve(std::vector<Point> points);

  double at(const Sizes& sizes) const;
  /// The mean relative error on points that were left out.
  double error() const { return error_; }
  /// Such as `0.002 + 3.1e-11 n^3`.
  std::string formula(std::span<const std::string> names) const;

 private:
  std::vector<Term> terms_;
  std::vector<Point> corrections_;
  double error_ = 0;
};

}  // namespace isobar::profile
