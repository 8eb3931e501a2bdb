#pragma once

#include <list>
#include <variant>

#include "isobar/context.h"

// Linda.
namespace isobar::runtime {

using Field = std::variant<std::int64_t, double, std::string>;
using Tuple = std::vector<Field>;

/// In a pattern, any field of that type.
enum class Any : std::uint8_t { integer, real, text };
using Pattern = std::vector<std::variant<std::int64_t, double, std::string, Any>>;

/// Holds tuples for all who have its address.
class TupleSpace : public Resource {
 public:
  /// `out` throws `busy` while it holds more than `capacity`.
  explicit TupleSpace(Context& context, const Listing& listing = {}, Bytes capacity = {1 << 30});
};

/// A tuple space anywhere. Of the tuples that match and begin alike, the oldest comes first.
class Tuples {
 public:
  Tuples(Context& context, const Address& space) : context_{context}, space_{space} {}

  void out(const Tuple& tuple) const;
  /// Waits for a match and removes it.
  Tuple in(const Pattern& pattern) const;
  /// Waits for a match and leaves it.
  Tuple rd(const Pattern& pattern) const;
  std::optional<Tuple> try_in(const Pattern& pattern, Seconds patience = {}) const;
  std::optional<Tuple> try_rd(const Pattern& pattern, Seconds patience = {}) const;

  /// Works out a tuple in a task of this operon, and puts it out. If that throws, so does a wait
  /// of this object for a tuple that is not there. Call it from one thread at a time.
  void eval(std::function<Tuple()> work);

 private:
  std::optional<Tuple> look(const Pattern& pattern, bool removes, Seconds patience) const;

  Context& context_;
  Address space_;
  std::optional<Error> failure_;
  std::list<Task> evaluations_;
};

}  // namespace isobar::runtime
