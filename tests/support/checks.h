#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "base/error.h"

namespace isobar::test {

/// The message of the Error that `action` throws; empty if it throws none.
template <class Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

/// Checks a RapidCheck property on the same cases every time.
template <class Property>
void check_property(Property property) {
  const rc::detail::TestParams parameters{.seed = 1, .maxSuccess = 200};
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, parameters);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << report.str();
}

class TemporaryFolder {
 public:
  TemporaryFolder() { path_ = ::mkdtemp(pattern_.data()); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }
  const std::filesystem::path& path() const { return path_; }

 private:
  std::string pattern_ = std::filesystem::temp_directory_path() / "isobar-test-XXXXXX";
  std::filesystem::path path_;
};

}  // namespace isobar::test
