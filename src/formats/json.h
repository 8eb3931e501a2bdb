#pragma once

#include <string>

#include <nlohmann/json.hpp>

#include "base/error.h"

namespace isobar::formats {

using Json = nlohmann::ordered_json;

inline Json describe(const Error& error) {
  return {{"cause", error.cause()}, {"remedy", error.remedy()}};
}

/// Bytes that are not UTF-8 become U+FFFD.
inline std::string to_text(const Json& document) {
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace isobar::formats
