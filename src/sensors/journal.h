#pragma once

#include <map>
#include <string>
#include <string_view>

#include "forecast/series.h"

namespace isobar::sensors {

/// What the sensors have to tell, until it is stored or logged.
struct Journal {
  /// While the store hangs, samples past this many of a series are lost.
  static constexpr std::size_t most_samples = 600;

  WallTime time;  ///< Of the reading under way.
  std::map<std::string, forecast::Series, std::less<>> series;
  std::vector<std::string> complaints;

  /// Returns the value.
  double add(std::string_view name, double value) {
    auto entry = series.find(name);
    if (entry == series.end()) entry = series.try_emplace(std::string{name}).first;
    if (entry->second.size() < most_samples) entry->second.push_back({time, value});
    return value;
  }
  Bytes add(std::string_view name, Bytes size) {
    add(name, static_cast<double>(size.count));
    return size;
  }
};

/// Tells of a lasting fault once.
class Complaint {
 public:
  void raise(std::string text, Journal& journal) {
    if (text != text_) journal.complaints.push_back(text_ = std::move(text));
  }
  void clear() { text_.clear(); }

 private:
  std::string text_;
};

}  // namespace isobar::sensors
