#pragma once

#include "cli/grammar.h"
#include "formats/watch_documents.h"

// What probe, doctor and watch share.
namespace isobar::cli {

/// --ipv4 and --ipv6.
struct IpChoice {
  bool v4 = false;
  bool v6 = false;

  void declare(Command command);
  std::uint32_t version() const { return v6 ? 6 : (v4 ? 4 : 0); }
};

/// With its unit, or a dash if it was not measured.
std::string figure_text(const tuning::Figures& figures, const std::string& name);

/// Says which hosts did not answer, and returns the exit status.
int tell_silent(const formats::Silent& silent);

}  // namespace isobar::cli
