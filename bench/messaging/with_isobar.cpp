// Usage: bench_messaging pair|broadcast HOSTS COUNT [PLACE...]
// The places shuffle the ranks of a broadcast.
#include <iostream>

#include "isobar/runtime.h"
#include "measures.h"

using isobar::bench::Body;
using namespace isobar::runtime;

int main(int count, char** words) try {
  Context context;
  const std::vector<std::string> arguments{words + 1, words + count};
  if (!context.has_family()) {
    const Launch launch{.arguments = arguments,
                        .on = {arguments.at(1)},
                        .count = std::stoul(arguments.at(2)),
                        .is_installed = true};
    Operons{context, launch}.wait();
    return 0;
  }
  const Context::Family& family = context.family();
  Team team{context, family.domain, family.siblings.size(),
            arguments.size() > 3 ? std::stoul(arguments.at(3 + family.rank)) : family.rank};
  const Address other = family.siblings[family.rank == 0 ? 1 : 0];
  isobar::bench::measure(arguments[0],
                         {.rank = team.rank(),
                          .send = [&](const Body& body) { context.send(other, 0, body); },
                          .receive = [&](Body&) { context.receive(); },
                          .barrier = [&] { team.barrier(); },
                          .broadcast = [&](Body& body) { team.broadcast(0, body); }});
  team.barrier();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
