#pragma once

#include <string>
#include <vector>

#include "base/units.h"

namespace isobar::portal {

/// An HTTP status and a JSON document.
struct Answer {
  int status = 200;
  std::string document;
};

Answer refusal(int status, const std::string& cause, const std::string& remedy);

/// What `isobar --json WORDS` prints, run as this user. The portal knows the grid in no other way.
Answer ask_isobar(std::vector<std::string> words, Seconds patience = 30s);

}  // namespace isobar::portal
