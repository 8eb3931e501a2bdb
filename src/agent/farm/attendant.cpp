#include "agent/farm/attendant.h"

namespace isobar::agent {
namespace {

constexpr Bytes news_size{512 << 10};
constexpr std::uint64_t all_positions = 1ULL << 52;

}  // namespace

wire::Job job_in(const wire::JobRecord& record) {
  return wire::parse<wire::Job>(wire::parse<wire::Claim>(record.job().claim()).job());
}

Attendant::Attendant(Core& core, Stream& stream, wire::JobRecord record,
                     std::shared_ptr<HeldJob> running, bool controls)
    : core_{core},
      stream_{stream},
      record_{std::move(record)},
      job_{job_in(record_)},
      running_{std::move(running)},
      controls_{controls} {}

Task<bool> Attendant::serve() {
  Crew crew{core_.loop};
  crew.spawn(deliver(), [this] { stream_.close(); });
  std::optional<Error> failure;
  try {
    co_await take_notes();
  } catch (const Error& error) {
    failure = error;
    wire::post(stream_, wire::failure(error));
  }
  stream_.close();
  if (running_ && controls_) {
    running_->set_client_is_behind(false);
    if (!job_.is_detached() || !running_->record().has_all_tasks()) {
      running_->stop(failure.value_or(Error{ErrorCode::incomplete, "its command was interrupted",
                                            "go on with `isobar jobs resume " + job_.id() + "`"}));
    }
  }
  if (running_) running_->progressed().notify();
  co_await crew.join();
  co_return has_delivered_all_;
}

Task<> Attendant::take_notes() {
  while (const auto note = co_await wire::receive<wire::JobNote>(stream_)) {
    if (running_ && controls_) co_await running_->take(*note);
    if (note->delivered() == 0) continue;
    wire::expect(note->delivered() <= position_);
    has_delivered_all_ = has_sent_all_ && note->delivered() == position_;
    if (keeps_results(job_)) continue;
    core_.store.submit([id = job_.id(), end = note->delivered()](store::Tables& tables) {
      tables.jobs().drop_delivered(id, end);
    });
  }
}

Task<> Attendant::send() {
  if (running_) {
    for (; told_notices_ < running_->notices().size(); ++told_notices_)
      news_.add_notices(running_->notices()[told_notices_]);
  }
  news_.set_position(position_);
  std::string message = std::exchange(news_, {}).SerializeAsString();
  bundles_.trim();
  if (running_ && controls_) running_->set_client_is_behind(true);
  co_await stream_.send(std::move(message));
  if (running_ && controls_) running_->set_client_is_behind(false);
}

Task<> Attendant::deliver() {
  // Whoever starts a detached job wants no results yet.
  const bool wants_results = !(controls_ && job_.is_detached());
  for (bool is_first = true; stream_.is_open() && !has_sent_all_; is_first = false) {
    if (running_) record_ = running_->record();
    const std::size_t notices = running_ ? running_->notices().size() : 0;
    const bool has_ended = record_.state() != wire::JobRecord::RUNNING || !running_;
    const std::uint64_t frontier = has_ended ? all_positions : running_->frontier();
    const auto add_record = [&] {
      *news_.add_jobs() = record_;
      if (!is_first) news_.mutable_jobs(0)->clear_job();
    };
    if (is_first) {
      add_record();
      co_await send();
    }
    for (bool has_more = wants_results; has_more && position_ < frontier && stream_.is_open();) {
      if (!news_.outcomes().empty()) co_await send();
      has_more = co_await deliver_results(frontier);
    }
    add_record();
    news_.set_is_last(has_sent_all_ = has_ended);
    // The last news counts as one, so that even a job with no results is acknowledged.
    if (has_ended) ++position_;
    co_await send();
    if (!has_ended && stream_.is_open() && notices == running_->notices().size() &&
        running_->record().SerializeAsString() == record_.SerializeAsString())
      co_await running_->progressed().wait();
  }
}

Task<bool> Attendant::deliver_results(std::uint64_t frontier) {
  const std::string& id = job_.id();
  std::vector<store::JobJournal::Result> results;
  std::vector<wire::BundlePointer> bundles;
  const store::Store::Work read = [&](store::Tables& tables) {
    results = tables.jobs().undelivered(id, position_, frontier, news_size);
    for (const store::JobJournal::Result& result : results) {
      wire::BundlePointer bundle = !bundles.empty() && bundles.back()->has(result.task)
                                       ? bundles.back()
                                       : bundles_.find(result.task);
      bundles.push_back(bundle ? std::move(bundle)
                               : wire::unpack_bundle(wire::parse<wire::Warrant>(
                                     tables.jobs().bundle_with(id, result.task).value_or(""))));
    }
  };
  co_await core_.in_store(read);
  for (std::size_t i = 0; i < results.size(); ++i) {
    const store::JobJournal::Result& result = results[i];
    const auto add = [&](const std::string& outcome) {
      if (!bundles_.find(result.task)) {
        bundles_.add(bundles[i]);
        *news_.add_bundles() = bundles[i]->warrant;
      }
      *news_.add_outcomes() = wire::parse<wire::TaskOutcome>(outcome);
    };
    std::optional<std::string> part;
    double cursor = 0;
    const store::Store::Work read_part = [&](store::Tables& tables) {
      part = tables.jobs().next_part(id, result, cursor);
    };
    const bool has_parts = wire::parse<wire::TaskOutcome>(result.outcome).has_earlier_pieces();
    while (has_parts && stream_.is_open()) {
      co_await core_.in_store(read_part);
      if (!part) break;
      add(*part);
      co_await send();
    }
    add(result.outcome);
    position_ = result.position + 1;
  }
  co_return !results.empty();
}

}  // namespace isobar::agent
