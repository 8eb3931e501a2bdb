#pragma once

#include "agent/farm/held_job.h"
#include "agent/farm/worker.h"

namespace isobar::agent {

/// This agent's part in task farms: it holds jobs, heads its site for them, and works for them.
class Farms {
 public:
  /// Detached jobs that were running when the agent stopped go on.
  explicit Farms(FarmContext context);

  Task<> serve_request(Stream& stream, const wire::Warrant& warrant, bool is_local);
  Task<> serve_work(Stream& stream, const wire::Warrant& warrant, bool is_local);

 private:
  Task<> recover();
  Task<> list(Stream& stream, const access::Identity& user);
  Task<wire::JobRecord> find(const std::string& id, const access::Identity& user);
  Task<wire::JobRecord> open_job(const SignedJob& job);
  Task<std::shared_ptr<HeldJob>> hold(SignedJob job, wire::JobRecord record, bool retries_failed);
  Task<> run(std::shared_ptr<HeldJob> job);
  Task<> attend(Stream& stream, wire::JobRecord record, bool controls);
  Task<> cancel(const std::string& id);

  FarmContext context_;
  Workshop workshop_;
  std::map<std::string, std::shared_ptr<HeldJob>> running_;
};

}  // namespace isobar::agent
