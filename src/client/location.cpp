#include "client/location.h"

#include "base/error.h"

namespace isobar::client {

Location location_of(const std::string& text) {
  if (text.empty())
    throw Error{ErrorCode::bad_input, "a path is empty", "write . for the current folder"};
  const std::size_t colon = text.find(':');
  if (colon == 0 || colon == std::string::npos || text.find('/') < colon) return {"", text};
  return {text.substr(0, colon), text.substr(colon + 1)};
}

}  // namespace isobar::client
