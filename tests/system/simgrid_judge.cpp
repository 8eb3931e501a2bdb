// Starts transfers together on a SimGrid platform and prints when each ends, in order.
// Usage: simgrid_judge PLATFORM [FROM TO BYTES]...
#include <iostream>
#include <string>
#include <vector>

#include <simgrid/s4u.hpp>

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): a crash fails the test.
  namespace s4u = simgrid::s4u;
  const s4u::Engine engine{&argc, argv};
  const std::vector<std::string> words{argv + 1, argv + argc};
  engine.load_platform(words.at(0));
  std::vector<double> ends(words.size() / 3);
  for (std::size_t i = 0; i < ends.size(); ++i) {
    s4u::Host* const from = s4u::Host::by_name(words[3 * i + 1]);
    s4u::Actor::create("transfer", from, [&, from, i] {
      s4u::Comm::sendto(from, s4u::Host::by_name(words[3 * i + 2]), std::stoull(words[3 * i + 3]));
      ends[i] = s4u::Engine::get_clock();
    });
  }
  engine.run();
  for (const double end : ends) std::cout << end << '\n';
}
