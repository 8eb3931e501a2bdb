#include <csignal>

#include <unistd.h>

#include "runtime/scenarios.h"

namespace isobar::runtime {
namespace {

int play(const std::string& role) {
  if (role == "absent") return 0;
  Context context;
  const Address parent = context.family().parent;
  if (role == "failing") return 3;
  if (role == "team") {
    Team team{context};
    context.send(parent, 0, team.reduce(team.rank() + 1));
    return 0;
  }
  if (role == "meddler") {
    const auto fault = fault_of([&] { Operons{context, playing("failing", "n1")}; });
    context.send(parent, 0, fault.value_or(ErrorCode::system));
    return 0;
  }
  context.send(parent, 0, ::getpid());
  const std::vector<char> large(1 << 20);
  while (role == "flood") context.send(parent, 1, large);
  while (true) {
    const Message message = context.receive();
    context.send(parent, message.tag, message.body.size());
  }
}

}  // namespace
}  // namespace isobar::runtime

int main(int count, char** words) try {
  // UCX reads this as it is loaded. Without it, its hooks crash a sanitizer, and guests inherit
  // none.
  if (std::getenv("UCX_MEM_EVENTS") == nullptr) {
    ::setenv("UCX_MEM_EVENTS", "no", 1);
    ::execv("/proc/self/exe", words);
  }
  if (count == 3 && words[1] == std::string_view{"operon"}) return isobar::runtime::play(words[2]);
  testing::InitGoogleTest(&count, words);
  return RUN_ALL_TESTS();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
