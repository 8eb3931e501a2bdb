#include "store/store.h"

#include <algorithm>
#include <future>
#include <ranges>
#include <utility>

#include "os/machine.h"

namespace isobar::store {
namespace {

void log_failure(const std::exception_ptr& error) try {
  if (error) std::rethrow_exception(error);
} catch (const std::exception& failure) {
  os::log(failure.what());
}

}  // namespace

Store::Store(const os::path& file)
    : database_{file},
      tables_{database_},
      thread_{[this](const std::stop_token& stop) { serve(stop); }} {}

void Store::submit(Work work, Durability durability, Done done) {
  {
    const std::scoped_lock lock{mutex_};
    jobs_.push_back({std::move(work), durability, done ? std::move(done) : log_failure});
  }
  has_jobs_.notify_one();
}

void Store::call(Work work) {
  const auto result = std::make_shared<std::promise<std::exception_ptr>>();
  submit(std::move(work), Durability::power,
         [result](const std::exception_ptr& error) { result->set_value(error); });
  if (const std::exception_ptr error = result->get_future().get()) std::rethrow_exception(error);
}

void Store::close() { thread_ = {}; }

void Store::serve(const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  while (has_jobs_.wait(lock, stop, [&] { return !jobs_.empty(); })) {
    std::vector<Job> jobs = std::exchange(jobs_, {});
    lock.unlock();
    std::exception_ptr failure;
    try {
      commit(jobs);
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    for (const Job& job : jobs) job.done(job.error ? job.error : failure);
    lock.lock();
  }
}

void Store::commit(std::vector<Job>& jobs) {
  if (database_.is_in_transaction()) database_.execute("ROLLBACK");  // What a failed commit left.
  const bool flushes =
      std::ranges::max(jobs | std::views::transform(&Job::durability)) == Durability::power;
  database_.run_script(flushes ? "PRAGMA synchronous = FULL; BEGIN"
                               : "PRAGMA synchronous = NORMAL; BEGIN");
  for (Job& job : jobs) {
    database_.execute("SAVEPOINT job");
    try {
      job.work(tables_);
    } catch (const std::exception&) {
      // A full disk ends the whole transaction, and with it every job of the group.
      if (!database_.is_in_transaction()) throw;
      job.error = std::current_exception();
      database_.execute("ROLLBACK TO job");
    }
    database_.execute("RELEASE job");
  }
  database_.execute("COMMIT");
}

}  // namespace isobar::store
