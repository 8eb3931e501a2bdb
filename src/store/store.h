#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "store/tables.h"

namespace isobar::store {

enum class Durability : std::uint8_t {
  process,  ///< Survives kill -9.
  power,    ///< Also survives a power cut, at the price of a disk flush.
};

/// Owns the database and the one thread that touches it. Jobs that wait together commit together.
class Store {
 public:
  using Work = std::function<void(Tables&)>;
  using Done = std::function<void(std::exception_ptr)>;

  explicit Store(const os::path& file);
  ~Store() { close(); }

  /// Work that throws changes nothing. `done` runs on the store's thread, after the commit; with
  /// none, a failure is logged.
  void submit(Work work, Durability durability = Durability::process, Done done = {});
  /// Blocks until the work is safe on disk.
  void call(Work work);
  /// Finishes the waiting jobs; later ones are dropped.
  void close();

 private:
  struct Job {
    Work work;
    Durability durability;
    Done done;
    std::exception_ptr error;
  };
  void serve(const std::stop_token& stop);
  void commit(std::vector<Job>& jobs);

  Database database_;
  Tables tables_;
  std::mutex mutex_;
  std::condition_variable_any has_jobs_;
  std::vector<Job> jobs_;
  std::jthread thread_;
};

}  // namespace isobar::store
