// A master and its workers count the primes below a million through a tuple space.
#include <iostream>

#include <isobar/runtime.h>

using namespace isobar::runtime;

constexpr std::int64_t limit = 1'000'000;
constexpr std::int64_t step = 50'000;

std::int64_t primes_from(std::int64_t first) {
  std::int64_t count = 0;
  for (std::int64_t n = std::max<std::int64_t>(first, 2); n < first + step; ++n) {
    std::int64_t divisor = 2;
    while (divisor * divisor <= n && n % divisor != 0) ++divisor;
    count += divisor * divisor > n;
  }
  return count;
}

int main() try {
  Context context;
  if (context.has_family()) {
    const Tuples space{context, context.receive().body.as<Address>()};
    while (const auto job = space.try_in({"job", Any::integer}))
      space.out({"count", primes_from(std::get<std::int64_t>(job->back()))});
    return 0;
  }
  const TupleSpace home{context};
  Tuples space{context, home.address()};
  space.eval([] { return Tuple{"count", primes_from(0)}; });
  for (std::int64_t first = step; first < limit; first += step) space.out({"job", first});
  Operons workers{context, {.count = 3}};
  context.send(workers.address(), 0, home.address());
  workers.wait();
  std::int64_t total = 0;
  for (int i = 0; i < limit / step; ++i)
    total += std::get<std::int64_t>(space.in({"count", Any::integer}).back());
  std::cout << total << " primes\n";
  return total == 78'498 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
