#pragma once

#include "network/map.h"

// How a new map follows on from the one before.
namespace isobar::mapper {

/// Gives links the ids and the history that they had on the earlier map.
void inherit(network::Map& map, const network::Map& earlier);

/// `whole`, corrected by a survey of some of its hosts which has inherited from it.
network::Map merge(network::Map whole, const network::Map& part);

/// The links whose capacity differs by more than its spread, a sentence each.
std::vector<std::string> describe_changes(const network::Map& before, const network::Map& after);

}  // namespace isobar::mapper
