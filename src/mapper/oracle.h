#pragma once

#include <map>
#include <optional>
#include <vector>

#include "mapper/workbench.h"

namespace isobar::mapper {

/// Whether each path crosses one link.
using Answers = std::map<Path, bool>;

/// Holds one link full, and tells which other paths cross it.
class Oracle {
 public:
  virtual ~Oracle() = default;

  /// Finds out about the paths that it has no answer for. A few may stay unanswered.
  virtual void ask(const std::vector<Path>& paths) = 0;
  /// Whether one experiment answers any number of questions.
  virtual bool is_cheap() const = 0;

  /// Drops the answers about paths that start or end at the host.
  void forget(HostIndex host) {
    std::erase_if(answers_, [&](const auto& answer) {
      return answer.first.from == host || answer.first.to == host;
    });
  }
  const Answers& answers() const { return answers_; }
  std::optional<bool> crosses(Path path) const {
    const auto answer = answers_.find(path);
    return answer == answers_.end() ? std::nullopt : std::optional{answer->second};
  }
  /// Flows that all cross the link and fill it, with their rates.
  const Outcome& filler() const { return filler_; }

 protected:
  explicit Oracle(Outcome filler) : filler_{std::move(filler)} {}
  std::vector<Path> unanswered(std::vector<Path> paths) const {
    std::erase_if(paths,
                  [&](Path path) { return path.from == path.to || answers_.contains(path); });
    return paths;
  }

  Outcome filler_;
  Answers answers_;
};

}  // namespace isobar::mapper
