// Starts a copy of itself on each host, and times round trips to each.
#include <iostream>

#include <isobar/runtime.h>

using namespace isobar::runtime;

constexpr Tag ball = 1;
constexpr int rounds = 100;

int main() try {
  Context context;
  if (context.has_family()) {
    for (int i = 0; i < rounds; ++i) {
      const Message message = context.receive();
      context.send(message.from, ball, message.body.as<int>() + 1);
    }
    return 0;
  }
  Operons players{context, {}};
  for (std::size_t rank = 0; rank < players.size(); ++rank) {
    const Address player = players.addresses()[rank];
    const auto start = std::chrono::steady_clock::now();
    int count = 0;
    for (int i = 0; i < rounds; ++i) {
      context.send(player, ball, count);
      count = context.receive({.from = player}).body.as<int>();
    }
    const isobar::Seconds time = std::chrono::steady_clock::now() - start;
    std::cout << players.hosts()[rank] << ": " << isobar::to_string(time / rounds) << '\n';
    if (count != rounds) return 1;
  }
  players.wait();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
