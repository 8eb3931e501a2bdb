#pragma once

#include <algorithm>

#include "isobar/context.h"

namespace isobar::runtime {

/// Collectives over a domain. All members make the same calls in the same order, each from one
/// thread at a time. Once one has ended, the calls that need it throw.
class Team : private Mailbox {
 public:
  /// Of this operon and its siblings, with the same ranks.
  explicit Team(Context& context);
  /// Waits until `size` programs have asked for a team of that domain. Ranks follow `order`.
  /// `users` are those of the others, if they differ.
  Team(Context& context, const Address& domain, std::size_t size, std::size_t order = 0,
       const std::vector<std::string>& users = {});

  std::size_t rank() const { return rank_; }
  std::size_t size() const { return members_.size(); }

  void barrier();
  /// Returns the root's data everywhere.
  Buffer broadcast(std::size_t root, Data data = {});

  /// Returns the result everywhere. `combine` has to be associative and commutative.
  Buffer reduce_bytes(Data own, const std::function<Buffer(const Buffer&, const Buffer&)>& combine);
  template <Plain T, class Combine = std::plus<>>
  T reduce(const T& own, Combine combine = {}) {
    return reduce(std::vector<T>{own}, combine).front();
  }
  /// Element by element.
  template <Plain T, class Combine = std::plus<>>
  std::vector<T> reduce(const std::vector<T>& own, Combine combine = {}) {
    const auto combine_rows = [&](const Buffer& a, const Buffer& b) {
      if (a.size() != b.size())
        throw Error{ErrorCode::bad_input, "the rows to reduce differ in length", "make them equal"};
      std::vector<T> row = a.as_row<T>();
      std::ranges::transform(row, b.as_row<T>(), row.begin(), combine);
      return Buffer::of(row);
    };
    return reduce_bytes(own, combine_rows).template as_row<T>();
  }

  /// Everyone's value, by rank.
  template <Plain T>
  std::vector<T> collect(const T& own) {
    return collect_bytes(own).template as_row<T>();
  }

 private:
  Buffer collect_bytes(Data own);

  std::vector<Address> members_;
  std::size_t rank_ = 0;
  std::optional<Address> above_;
  std::vector<Address> below_;
  Tag step_ = 0;
};

}  // namespace isobar::runtime
