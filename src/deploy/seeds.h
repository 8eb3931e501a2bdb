#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <string>

#include "os/address.h"

namespace isobar::deploy {

/// A host that has just got the program, and hands it to whoever says the secret.
struct Seeder {
  std::string host;
  std::string system;
  os::Address address;
  std::string secret;
  bool is_busy = false;
};

/// Says where each host of an `up` gets the program from. Every host that has it passes it on to
/// one other at a time, so their number doubles with each copy's time. Any thread may call.
class Seeds {
 public:
  /// Waits until a seed is free, or this machine is.
  class Turn {
   public:
    Turn(Seeds& seeds, const std::string& system);
    Turn(const Turn&) = delete;
    ~Turn();

    /// None for this machine.
    const Seeder* seed() const { return seed_; }
    /// Nobody is sent to that seed again, and the turn becomes one of this machine's.
    void fail();

   private:
    Seeds& seeds_;
    Seeder* seed_ = nullptr;
  };

  void add(Seeder seed);
  /// Waits until nobody needs that host's copy.
  void retire(const std::string& host);

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Seeder> seeds_;
  int waiting_ = 0;
  int sending_ = 0;
  int failures_ = 0;
  int successes_ = 0;
};

}  // namespace isobar::deploy
