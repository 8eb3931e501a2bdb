#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace isobar::access {

enum class Right : std::uint8_t { read, measure, files, run, admin };

std::string_view to_string(Right right);

/// What a user may do. `admin` holds every right, and every right holds `read`.
class Rights {
 public:
  Rights() = default;
  Rights(std::initializer_list<Right> rights);
  /// Reads `read,run`; throws Error on an unknown word.
  static Rights parse(std::string_view list);

  bool holds(Right right) const { return (bits_ & bit(right)) != 0; }
  std::string to_string() const;
  Rights operator&(Rights other) const { return Rights(bits_ & other.bits_); }
  Rights operator|(Rights other) const { return Rights(bits_ | other.bits_); }
  bool operator==(const Rights&) const = default;

 private:
  explicit Rights(unsigned bits) : bits_{bits} {}
  static unsigned bit(Right right) { return 1U << static_cast<unsigned>(right); }
  void grant(Right right);

  unsigned bits_ = 0;
};

}  // namespace isobar::access
