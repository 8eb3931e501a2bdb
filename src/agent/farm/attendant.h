#pragma once

#include "agent/farm/held_job.h"

namespace isobar::agent {

/// Serves one client of a job: it sends results from the journal, each with all its output.
class Attendant {
 public:
  /// `running` is null if the job has ended. With `controls`, the client started or resumed it.
  Attendant(Core& core, Stream& stream, wire::JobRecord record, std::shared_ptr<HeldJob> running,
            bool controls);

  /// Ends with the stream. True if the client has dealt with everything.
  Task<bool> serve();

 private:
  Task<> take_notes();
  Task<> deliver();
  /// False if there were none.
  Task<bool> deliver_results(std::uint64_t frontier);
  Task<> send();

  Core& core_;
  Stream& stream_;
  wire::JobRecord record_;
  wire::Job job_;
  std::shared_ptr<HeldJob> running_;
  bool controls_;
  wire::JobNews news_;
  wire::RecentBundles bundles_;
  std::uint64_t position_ = 0;
  std::size_t told_notices_ = 0;
  bool has_sent_all_ = false;
  bool has_delivered_all_ = false;
};

/// Of a warrant that was checked before it was stored.
wire::Job job_in(const wire::JobRecord& record);

}  // namespace isobar::agent
