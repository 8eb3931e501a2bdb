#pragma once

#include "client/client.h"
#include "directory/resource.h"
#include "profile/profile.h"

namespace isobar::client {

/// Hosts of one kind share their models: those with the same `kind` property, or else processor.
std::string kind_of(const directory::Directory& grid, const directory::Host& host);

/// The number or amount that the text spells, or else the length of the file that it names.
std::optional<double> size_of(const std::string& text);

/// The caller's profiles. Each is a resource of the directory, with a copy on a few hosts.
class Profiles {
 public:
  struct Entry {
    profile::Profile profile;
    std::string resource;
    std::vector<std::string> holders;
    double revised_at_s = 0;
    bool has_changed = false;

    const profile::Model& model() const;
    mutable std::optional<profile::Model> fitted;
  };

  /// Looks up those of one `program`, or with none all. A host that is slow to answer is left out.
  explicit Profiles(Client& client, const std::string& program = "");

  const std::vector<Entry>& entries() const { return entries_; }
  const Entry* find(const std::string& name, const std::string& kind) const;

  /// None unless the command matches a profile for that kind of host.
  std::optional<profile::Usage> predict(std::span<const std::string> words,
                                        const std::string& kind) const;
  /// Learns from a run that succeeded, if it matches a profile for any kind of host.
  void refine(std::span<const std::string> words, const std::string& host,
              const profile::Usage& usage);
  /// Replaces what was known. `host` will keep a copy.
  void put(profile::Profile profile, const std::string& host);

  /// Stores what has changed. Throws Error if no host took some profile.
  void save();
  /// Throws Error if there is no such profile, or a copy of it remains.
  void forget(const std::string& name);

 private:
  void take_in(const directory::Found& found);

  Client& client_;
  std::vector<Entry> entries_;
};

}  // namespace isobar::client
