#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

// Where the arguments of a farm's tasks come from.
namespace isobar::jobs {

using Arguments = std::vector<std::string>;

/// The longest argument, and the longest command line, that the kernel takes.
inline constexpr std::size_t longest_command = (128 << 10) - 1;

/// Cuts bytes into arguments as they come. Lines may end in CR LF, and follow a byte order mark.
class Splitter {
 public:
  explicit Splitter(std::string delimiter) : delimiter_{std::move(delimiter)} {}
  /// Empty `bytes` end the input. Throws Error on what cannot be an argument.
  Arguments feed(std::string_view bytes);

 private:
  std::string checked(std::string_view text);

  std::string delimiter_;
  std::string rest_;
  std::size_t count_ = 0;
};

struct Source {
  Arguments values;
  bool is_paired = false;  ///< With the one before it, as by `:::+`.
};

/// Every combination of one value from each source, the last source changing fastest.
class Combinations {
 public:
  /// With `are_linked` all move in step, and the shorter ones wrap around.
  Combinations(std::vector<Source> sources, bool are_linked);
  std::uint64_t size() const { return size_; }
  Arguments at(std::uint64_t index) const;

 private:
  struct Wheel {
    std::vector<Arguments> columns;
    std::size_t length = 0;
  };
  std::vector<Wheel> wheels_;
  std::uint64_t size_ = 1;
};

/// Cuts arguments into trimmed columns at a regular expression.
class Columns {
 public:
  explicit Columns(const std::string& separator);
  Arguments operator()(const Arguments& arguments) const;

 private:
  struct Pattern;
  std::shared_ptr<const Pattern> pattern_;
};

}  // namespace isobar::jobs
