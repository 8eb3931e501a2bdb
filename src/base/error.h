#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace isobar {

/// The numbers travel on the wire: append, never reorder.
enum class ErrorCode : std::uint8_t {
  system,
  bad_input,
  not_found,
  no_agent,
  unreachable,
  refused,
  busy,
  protocol,
  incomplete,
};

/// An operating fault. Programs branch on the code; people read what(), which is one line.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, std::string cause, std::string remedy)
      : std::runtime_error{cause + "; " + remedy},
        code_{code},
        cause_{std::move(cause)},
        remedy_{std::move(remedy)} {}

  ErrorCode code() const { return code_; }
  const std::string& cause() const { return cause_; }    ///< What failed, on what, and why.
  const std::string& remedy() const { return remedy_; }  ///< What the user can do next.

  /// The same fault, told of a host, a file or a line.
  Error within(const std::string& context) const {
    return {code_, context + ": " + cause_, remedy_};
  }

 private:
  ErrorCode code_;
  std::string cause_;
  std::string remedy_;
};

}  // namespace isobar
