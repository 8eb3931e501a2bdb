#pragma once

#include "client/farming.h"
#include "client/link.h"
#include "wire/bundles.h"

namespace isobar::client {

wire::Request job_request(Link& link, const wire::JobRequest& request,
                          std::span<const HostId> holders);

/// Writes the files that a task returns. Each gets its name only when it is whole.
class ReturnedFiles {
 public:
  explicit ReturnedFiles(os::path folder) : folder_{std::move(folder)} {}
  ReturnedFiles(const ReturnedFiles&) = delete;
  ~ReturnedFiles();
  void write(const wire::FarmTask& task, const wire::TaskOutcome::Piece& piece);

 private:
  os::path folder_;
  os::path unfinished_;
  os::Fd file_;
};

/// A conversation with the holder of a job.
class JobLink {
 public:
  JobLink(Client& client, const std::string& holder, const wire::JobRequest& request,
          JobWatcher* watcher);
  JobLink(const JobLink&) = delete;
  ~JobLink();

  void post(const wire::JobNote& note) { wire::post(*stream_, note); }
  bool is_backed_up() const { return stream_->is_backed_up(); }
  /// Passes on the news that there is. With none, it waits until there is, until a waker is called,
  /// or until the deadline.
  void attend(Instant deadline);
  /// It has to be called on the loop, and may outlive this object.
  std::function<void()> waker() const {
    return [inbox = inbox_] {
      inbox->is_woken = true;
      inbox->changed.notify();
    };
  }

  /// Empty until the first news.
  const wire::JobRecord& record() const { return record_; }
  const wire::Job& job() const { return job_; }
  bool has_ended() const { return has_ended_; }

 private:
  struct Inbox {
    std::optional<wire::JobNews> news;
    std::optional<Error> failure;
    bool is_woken = false;
    transport::Event changed;
  };
  static Task<> listen(std::shared_ptr<transport::Stream> stream, std::shared_ptr<Inbox> inbox);
  static Task<> wait(std::shared_ptr<Inbox> inbox, Instant deadline);
  void on_job(const wire::JobRecord& record);
  void on_outcome(const wire::TaskOutcome& outcome);

  Link& link_;
  std::string holder_;
  std::string id_;
  JobWatcher* watcher_;
  std::shared_ptr<transport::Stream> stream_;
  std::shared_ptr<Inbox> inbox_ = std::make_shared<Inbox>();
  wire::WarrantReader warrants_{link_.authority()};
  access::Identity signer_;
  wire::RecentBundles bundles_;
  wire::JobRecord record_;
  wire::Job job_;
  std::optional<ReturnedFiles> files_;
  std::uint64_t delivered_ = 0;
  bool has_ended_ = false;
};

}  // namespace isobar::client
