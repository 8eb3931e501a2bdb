#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace isobar::forecast {

/// How the latest sample compared with its forecast. Who is right after a jump is a question of
/// its own.
enum class Situation : std::uint8_t { calm, jumped, dropped };

/// Several guesses at one outcome, and what was made of them.
struct Ballot {
  std::vector<double> guesses;
  Situation situation = Situation::calm;
  double result = 0;
};

/// Turns the guesses of a family into one, by their record.
class Combiner {
 public:
  virtual ~Combiner() = default;
  virtual double combine(const Ballot& ballot) = 0;
  virtual void score(const Ballot& ballot, double outcome) = 0;
  /// The say that each member had in the latest result. They add up to one.
  virtual std::vector<double> shares() const = 0;
};

/// NWS's rule: follow the member with the least absolute error so far.
std::unique_ptr<Combiner> selection(std::size_t members);

/// `head_starts` are the logarithms of the members' weights before any evidence. `eagerness` is
/// one where each outcome is news, and less where outcomes overlap.
std::unique_ptr<Combiner> blend(std::vector<double> head_starts, double eagerness = 1);

}  // namespace isobar::forecast
