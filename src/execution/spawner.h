#pragma once

#include <map>

#include "execution/process.h"

namespace isobar::execution {

/// Starts shell command lines as fast as the kernel allows, for a process with one thread.
class Spawner {
 public:
  /// Of `launch` it takes the environment, the standard streams and the memory limit.
  Spawner(const Launch& launch, const std::string& shell);

  /// `words` are those of the line if it needs no shell. The child leads a group of its own, and
  /// dies with this process. Throws Error if there can be none.
  pid_t start(const std::string& line, std::vector<std::string> words,
              std::vector<std::string> variables, int input);

 private:
  /// Empty if only the shell can tell.
  const std::string& find_program(const std::string& name);

  Launch launch_;
  std::vector<std::string> environment_;
  std::map<std::string, std::string> programs_;
  std::string shell_;
};

}  // namespace isobar::execution
