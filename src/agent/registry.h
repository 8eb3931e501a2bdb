#pragma once

#include <map>

#include "agent/core.h"
#include "directory/resource.h"

namespace isobar::agent {

/// The resources that users and programs have registered on this host.
class Registry {
 public:
  explicit Registry(Core& core);

  Task<> serve_signed(Stream& stream, const wire::Warrant& warrant);
  /// `user` is empty for a program of this host that has no credentials.
  Task<> serve(Stream& stream, wire::Registration request, std::string user);
  wire::Reply matching(const std::string& pattern);

 private:
  struct Entry {
    directory::Resource resource;
    const Stream* holder = nullptr;
  };
  /// Drops what has expired, and corrects the record.
  void tidy();

  Core& core_;
  std::map<std::string, Entry> entries_;
};

}  // namespace isobar::agent
