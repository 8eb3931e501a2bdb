#pragma once

#include <string>
#include <vector>

#include "access/charter.h"

namespace isobar::access {

/// One key that an admin has given to a user.
struct Person {
  std::string name;
  std::string key;
  std::string rights;
  std::vector<std::string> groups;
  bool is_founder = false;
  bool is_revoked = false;
};

/// What makes a Person known to the grid.
Decree decree_for(const Person& person);
std::vector<Person> people_in(const Charter& charter);

/// Those that have not ended.
std::vector<const Decree*> virtual_clusters(const Charter& charter, WallTime now);

}  // namespace isobar::access
