#include "profile/curve.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include <Eigen/Cholesky>
#include <fmt/format.h>

namespace isobar::profile {
namespace {

using Point = Curve::Point;
using Term = Curve::Term;

constexpr int most_terms = 4;
constexpr double price_of_a_term = 1.25;  // It has to cut the error by this factor.

/// Below this simplicity decides, since a few points may be fitted closely by luck.
double negligible_error(std::size_t points) { return 0.2 / std::pow(points, 3); }

using Gram = Eigen::Matrix<double, most_terms, most_terms>;
using Row = Eigen::Matrix<double, most_terms, 1>;

double value_of(const Term& term, const Sizes& sizes) {
  double value = term.coefficient;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    value *= std::pow(sizes[i], term.factors[i].power);
    if (term.factors[i].has_logarithm) value *= std::log2(1 + sizes[i]);
  }
  return value;
}

double value_of(const std::vector<Term>& terms, const Sizes& sizes) {
  double value = 0;
  for (const Term& term : terms) value += value_of(term, sizes);
  return value;
}

/// Among many shapes one fits the noise, so the rarer ones count double.
int price_of(const Term& term) {
  const auto is_rare = [](const Curve::Factor& factor) {
    return factor.has_logarithm || factor.power > 3 || factor.power != std::floor(factor.power);
  };
  return std::ranges::any_of(term.factors, is_rare) ? 2 : 1;
}

/// The constant comes first.
std::vector<Term> candidate_terms(std::size_t parameters) {
  const std::vector<Curve::Factor> shapes{{0},       {1},       {2},   {3},   {1, true},
                                          {0, true}, {2, true}, {0.5}, {1.5}, {4}};
  // With more parameters there are too many sums to try every shape.
  const std::size_t tried = parameters == 1 ? shapes.size() : (parameters == 2 ? 5 : 3);
  std::vector<Term> terms(1);
  for (std::size_t parameter = 0; parameter < parameters; ++parameter) {
    std::vector<Term> longer;
    for (const Term& term : terms) {
      double degree = 0;
      for (const Curve::Factor& factor : term.factors) degree += factor.power;
      for (const Curve::Factor& shape : std::span{shapes}.first(tried)) {
        if (parameters == 1 || degree + shape.power <= 3)
          longer.emplace_back(term).factors.push_back(shape);
      }
    }
    terms = std::move(longer);
  }
  return terms;
}

/// Tries sums of terms. Each point's equation is divided by its value, so errors are relative.
class Search {
 public:
  struct Fit {
    std::vector<Term> terms;
    double error = 0;
    double score = HUGE_VAL;
  };

  explicit Search(const std::vector<Point>& points)
      : terms_{candidate_terms(points.front().sizes.size())}, rows_(points.size()) {
    for (Term& term : terms_) {
      std::vector<double>& column = columns_.emplace_back();
      for (const Point& point : points) column.push_back(value_of(term, point.sizes) / point.value);
      term.coefficient = 1 / std::ranges::max(column);
      for (double& entry : column) entry *= term.coefficient;
    }
    // With one point, work in proportion to the sizes is the likeliest.
    best_.terms = {{std::vector(points.front().sizes.size(), Curve::Factor{1})}};
    best_.terms.front().coefficient =
        points.front().value / value_of(best_.terms, points.front().sizes);
    best_.error = 1;
    extend(0);
  }

  const Fit& best() const { return best_; }

 private:
  void extend(std::size_t first) {
    const bool has_constant = !chosen_.empty() && chosen_.front() == 0;
    if (std::ssize(chosen_) >= (has_constant ? most_terms : most_terms - 1) ||
        2 * (chosen_.size() + 1) > rows_.size() + (rows_.size() > 1 ? 1 : 0))
      return;
    for (std::size_t term = first; term < terms_.size(); ++term) {
      chosen_.push_back(term);
      try_chosen();
      extend(term + 1);
      chosen_.pop_back();
    }
  }

  void try_chosen() {
    const int count = static_cast<int>(chosen_.size());
    Gram gram = Gram::Zero();
    Row moments = Row::Zero();
    for (int unused = count; unused < most_terms; ++unused) gram(unused, unused) = 1;
    for (std::size_t point = 0; point < rows_.size(); ++point) {
      Row& row = rows_[point].setZero();
      for (int i = 0; i < count; ++i) row[i] = columns_[chosen_[i]][point];
      gram += row.lazyProduct(row.transpose());
      moments += row;
    }
    const Eigen::LLT<Gram> solver{gram};
    if (solver.info() != Eigen::Success) return;
    const Row weights = solver.solve(moments);
    if (!std::all_of(weights.data(), weights.data() + count, [](double w) { return w > 0; }))
      return;

    // A residual over one less its leverage is the error with that point left out of the fit.
    double error = 0;
    for (const Row& row : rows_) {
      const double leverage = row.dot(Row{solver.solve(row)});
      error += (std::abs(1 - row.dot(weights)) + 1e-9) / std::max(1e-9, 1 - leverage);
    }
    error /= static_cast<double>(rows_.size());
    int price = 0;
    for (const std::size_t term : chosen_) price += price_of(terms_[term]);
    const double score =
        (error + negligible_error(rows_.size())) * std::pow(price_of_a_term, price);
    if (!(score < best_.score)) return;
    best_ = {{}, error, score};
    for (int i = 0; i < count; ++i)
      best_.terms.emplace_back(terms_[chosen_[i]]).coefficient *= weights[i];
  }

  std::vector<Term> terms_;
  std::vector<std::vector<double>> columns_;
  std::vector<Row> rows_;
  std::vector<std::size_t> chosen_;
  Fit best_;
};

/// Between two points on a line, this interpolates linearly.
double blend_of_nearest(const std::vector<Point>& points, const Sizes& sizes) {
  std::vector<std::pair<double, double>> near;
  near.reserve(points.size());
  for (const Point& point : points) near.emplace_back(distance(point.sizes, sizes), point.value);
  std::ranges::sort(near);
  near.resize(std::min(near.size(), sizes.size() + 1));
  double total = 0;
  double weights = 0;
  for (const auto& [apart, value] : near) {
    total += value / (apart + 1e-9);
    weights += 1 / (apart + 1e-9);
  }
  return total / weights;
}

}  // namespace

double distance(const Sizes& a, const Sizes& b) {
  return std::sqrt(
      std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0, std::plus{},
                            [](double x, double y) { return std::pow(std::log(x / y), 2); }));
}

Curve::Curve(std::vector<Point> points) {
  const Search search{points};
  terms_ = search.best().terms;
  error_ = search.best().error;
  if (points.size() < 4) return;
  for (Point& point : points) point.value /= value_of(terms_, point.sizes);
  double error = 0;
  for (std::size_t out = 0; out < points.size(); ++out) {
    std::vector<Point> others = points;
    others.erase(others.begin() + static_cast<std::ptrdiff_t>(out));
    error += std::abs(blend_of_nearest(others, points[out].sizes) / points[out].value - 1);
  }
  error /= static_cast<double>(points.size());
  if ((error + negligible_error(points.size())) * price_of_a_term >= error_) return;
  error_ = error;
  corrections_ = std::move(points);
}

double Curve::at(const Sizes& sizes) const {
  return value_of(terms_, sizes) *
         (corrections_.empty() ? 1 : blend_of_nearest(corrections_, sizes));
}

std::string Curve::formula(std::span<const std::string> names) const {
  std::vector<std::string> parts;
  for (const Term& term : terms_) {
    std::string& part = parts.emplace_back(fmt::format("{:.3g}", term.coefficient));
    for (std::size_t i = 0; i < names.size(); ++i) {
      const auto [power, has_logarithm] = term.factors[i];
      if (power > 0) part += " " + names[i] + (power == 1 ? "" : fmt::format("^{}", power));
      if (has_logarithm) part += " log " + names[i];
    }
  }
  return fmt::format("{}{}", fmt::join(parts, " + "), corrections_.empty() ? "" : ", bent");
}

}  // namespace isobar::profile
