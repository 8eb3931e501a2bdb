#pragma once

#include <future>

#include <gmock/gmock.h>

#include "isobar/runtime.h"

// These run on the grid that system/test_runtime.py sets up. n1 and n2 are sites of their own, and
// t1 and t2 share one whose fabric is trusted. Their homes have the admin's credentials. The user
// bob has a home with no agent.
namespace isobar::runtime {

inline std::filesystem::path home(const std::string& name) {
  const char* const grid = std::getenv("ISOBAR_TEST_GRID");
  return std::filesystem::path{grid != nullptr ? grid : "."} / name;
}

template <class Action>
std::optional<ErrorCode> fault_of(Action action) {
  try {
    action();
    return std::nullopt;
  } catch (const Error& error) {
    return error.code();
  }
}
#define EXPECT_FAULT(code, ...) EXPECT_EQ(fault_of([&] { __VA_ARGS__; }), ErrorCode::code)

inline std::vector<std::uint32_t> pattern(std::size_t words, std::uint32_t seed) {
  std::vector<std::uint32_t> row(words);
  for (std::uint32_t& word : row) word = seed = seed * 1664525 + 1013904223;
  return row;
}

/// Copies of this program that play a role. See main.cpp.
inline Launch playing(const std::string& role, const std::string& hosts, std::size_t count = 0) {
  return {.arguments = {"operon", role}, .on = {hosts}, .count = count, .is_installed = true};
}

}  // namespace isobar::runtime
