#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace isobar::formats {

struct RankPlan {
  struct Block {
    std::string host;
    std::string site;
    std::uint32_t ranks = 0;
  };
  std::vector<Block> blocks;  ///< In the order of the ranks.
  std::string subnet;         ///< That holds each host's address. Empty if no narrow one does.
};

/// `dialect` is `openmpi`, `mpich` or `json`.
std::string rank_file(const RankPlan& plan, std::string_view dialect);

}  // namespace isobar::formats
