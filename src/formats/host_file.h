#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "os/files.h"

// Lists of hosts to log in to: Open MPI and MPICH hostfiles, and GNU parallel's login files.
namespace isobar::formats {

struct Login {
  std::string name;  ///< Its name in the grid. Empty for this machine.
  std::string host;
  std::string user;
  std::uint16_t port = 0;
  std::vector<std::string> program;  ///< In place of ssh, with its options.
  std::uint32_t slots = 0;
  std::vector<std::string> groups;
};

/// It decides whether the number in `host:N` is of slots or a port.
enum class Dialect : std::uint8_t { unknown, mpi, parallel };

/// Throws Error, with the line, on what it cannot read or what could mean two things.
std::vector<Login> parse_host_file(std::string_view text, Dialect dialect);
std::vector<Login> load_host_file(const os::path& file, Dialect dialect);

/// Reads `user@n[1-4]:2222,gpu2`.
std::vector<Login> parse_logins(std::string_view list);

/// Makes one of the entries for each host, and names each differently.
std::vector<Login> one_per_host(const std::vector<Login>& logins);

}  // namespace isobar::formats
