#pragma once

#include <string>
#include <vector>

#include "lab/description.h"

// Both calls go on in a child process, so the program must have no other thread yet.
namespace isobar::lab {

/// Builds the lab and starts its agents. With a command, runs that on the first host and ends;
/// without, stays up until interrupted.
int run_lab(const Description& lab, const std::vector<std::string>& command);

/// Runs a command on a host or a site's router: of the lab that this process is in, or else of the
/// running lab with that name.
int run_in_lab(const std::string& lab, const std::string& host, std::vector<std::string> command);

}  // namespace isobar::lab
