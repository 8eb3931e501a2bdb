#pragma once

#include <set>

#include "transfer/cache.h"

// A file's ware is one blob. A folder's is the blob of its listing, and those that this names.
// These block, and throw Error.
namespace isobar::transfer {

/// Reads a file or folder, which then stands in for its ware while the shelf lasts. What is wrong
/// with the source becomes the ware's fault.
wire::Ware stock(Shelf& shelf, const std::string& path, const std::vector<std::string>& excludes,
                 std::optional<std::uint32_t> uid, const std::stop_token& stop);

/// A folder's entries, each folder before what it holds. The first has an empty path.
wire::Offer listing_of(Shelf& shelf, const wire::Ware& ware, const std::stop_token& stop);

/// The sizes of blobs, by digest.
using Needs = std::map<std::string, Bytes>;

/// Pins the ware, and adds what it lacks. Until a folder's listing is here, that is all it lacks.
void add_needs(Shelf& shelf, const wire::Ware& ware, Needs& needs, const std::stop_token& stop);

/// Pins the ware without checking its files, and says whether all of it is stored.
bool hold(Shelf& shelf, const wire::Ware& ware);
std::set<std::string> digests_in(Shelf& shelf, const wire::Ware& ware, const std::stop_token& stop);
/// What lies at `path` within a folder, as a ware of its own. None if nothing does.
std::optional<wire::Ware> part_of(Shelf& shelf, const wire::Ware& folder, std::string_view path,
                                  const std::stop_token& stop);

/// What lies directly in a folder, each with its name and its whole size. They cannot be fetched.
std::vector<wire::Ware> children_of(Shelf& shelf, const wire::Ware& folder,
                                    const std::stop_token& stop);

/// Copies into the cache what only stands in for the ware.
void take_in(Shelf& shelf, const wire::Ware& ware, const std::stop_token& stop);

/// Copies a blob to an empty file.
void copy_blob(Shelf& shelf, const wire::Entry& entry, int to, const std::stop_token& stop);
os::Fd open_blob(Shelf& shelf, const std::string& digest, const std::stop_token& stop);

}  // namespace isobar::transfer
