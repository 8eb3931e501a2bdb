#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <string>
#include <string_view>

#include <fmt/format.h>

namespace isobar {

/// The fingerprint of a public key. A host, a user and a grid are each known by one.
struct KeyId {
  std::array<char, 16> digest{};

  /// Takes the leading bytes; missing ones are zero, which matches no key.
  static KeyId from_bytes(std::string_view bytes) {
    KeyId id;
    std::ranges::copy(bytes.substr(0, id.digest.size()), id.digest.begin());
    return id;
  }
  std::string bytes() const { return {digest.begin(), digest.end()}; }
  std::string hex() const {
    std::string text;
    for (const unsigned char byte : digest) text += fmt::format("{:02x}", byte);
    return text;
  }
  auto operator<=>(const KeyId&) const = default;
};

using HostId = KeyId;

}  // namespace isobar
