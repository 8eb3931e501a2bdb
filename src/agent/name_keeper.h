#pragma once

#include "agent/fetcher.h"

namespace isobar::agent {

/// The named files of which this host has a replica. There is no catalogue but these: holders
/// watch one another, and the first of those that are left restores the count.
class NameKeeper {
 public:
  NameKeeper(Core& core, Passes& passes, Fetcher& fetcher, std::shared_ptr<transfer::Cache> cache);

  /// Tells the user's records at, under and above the path.
  Task<> list(Stream& stream, std::string user, std::string path);
  /// Learns of a record, and fetches its ware if asked to. The answer has the latest record here.
  Task<wire::WareNote> take(PassPointer record, wire::Replica replica, const Stream& asker);

 private:
  struct Named {
    PassPointer record;
    std::vector<HostId> holders;
    Pins pins;  ///< Null if the record is here only to outdate older ones.
    bool is_due = false;

    const wire::Permit::Name& name() const { return record->permit.name(); }
    wire::Replica describe() const;
  };
  struct Answer {
    directory::Host host;
    std::optional<wire::WareNote> note;

    bool holds() const {
      return note && note->replicas_size() == 1 && note->replicas(0).is_to_be_kept();
    }
  };

  /// Unless a later version is known.
  Task<> adopt(Named named);
  Task<> save(std::string key);
  void note_hosts();
  Task<> keep_watch();
  Task<bool> is_intact(const Named& named);
  Task<> review(std::string key);
  std::vector<directory::Host> hosts_to_ask(const Named& named) const;
  Task<> ask(Answer& answer, PassPointer record, wire::Replica replica);
  Task<> restore(Named& named, std::vector<Answer>& answers);

  Core& core_;
  Passes& passes_;
  Fetcher& fetcher_;
  std::shared_ptr<transfer::Cache> cache_;
  os::path folder_ = cache_->folder() / "names";
  std::map<std::string, Named> names_;    // By user and path.
  std::map<HostId, std::uint64_t> live_;  // Their incarnations.
  bool is_saving_ = false;
  transport::Event changed_;
  Announcer::Subscription on_hosts_;
};

}  // namespace isobar::agent
