#pragma once

#include "client/link.h"
#include "wire/wares.pb.h"

// Finds named files by asking every host that could have them. Calls block, and throw Error.
namespace isobar::client {

/// The latest record of one name.
struct NameRecord {
  wire::Warrant record;
  wire::Permit::Name name;
  std::vector<const directory::Host*> holders;
  std::vector<const directory::Host*> knowers;  ///< Those that have any record of it.
  std::optional<wire::Ware> part;               ///< What it holds at the path that was asked for.
  std::vector<wire::Ware> children;             ///< Of that, if the path ended in a slash.

  bool exists() const { return name.has_ware(); }
};

struct NameLookup {
  std::map<std::string, NameRecord> records;  ///< At, under and above the path; removed ones too.
  std::vector<std::pair<const directory::Host*, Bytes>> rooms;  ///< Of those that answered.
  std::vector<std::string> silent;
};

/// With no slash at either end, and none doubled.
std::string plain_name(std::string_view path);
NameLookup look_up_names(Link& link, const std::string& plain, bool wants_children = false);
Error no_such_name(const NameLookup& lookup, const std::string& plain);

/// With the holders that answer. The path may lead into a named folder.
wire::Ware find_named_ware(Link& link, const std::string& path);

}  // namespace isobar::client
