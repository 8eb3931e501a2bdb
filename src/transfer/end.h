#pragma once

#include "transfer/arrivals.h"
#include "transfer/station.h"

namespace isobar::transfer {

/// One end of a copy, in an agent or in the user's own process. It connects to its neighbours,
/// and then works on a thread of its own.
class End : public std::enable_shared_from_this<End> {
 public:
  using Work = std::function<void(Station&)>;
  struct Surroundings {
    transport::Loop& loop;
    transport::TlsContext tls;
    Arrivals& arrivals;
    std::function<Task<os::Fd>(KeyId)> dial;
    std::optional<std::uint32_t> uid;  ///< Files are touched as this account, if there is one.
    Work work;                         ///< In place of sending or receiving files.
  };

  static std::shared_ptr<End> start(Surroundings surroundings, wire::Copy order);
  End(Surroundings surroundings, wire::Copy order);

  /// Waits for the end or the deadline, and says how things stand.
  Task<wire::CopyState> report(Instant deadline);
  /// It ends soon, and frees its destination.
  void cancel();
  /// The most that it sends to each child from now on. Above zero.
  void set_pace(Bandwidth pace) { station_.pace_bps = pace.bits_per_second; }

 private:
  static Task<> run(std::shared_ptr<End> self);
  Task<> connect_all();
  Task<> connect(const wire::Copy::Neighbour& neighbour, Hop& hop);
  Task<std::vector<os::Fd>> dial_lanes(const wire::Copy::Neighbour& neighbour);
  Task<> add_lane(const wire::Copy::Neighbour& neighbour, std::vector<Lane>& lanes,
                  std::size_t number, os::Fd socket);
  void work(const std::stop_token& process_stop);
  void finish(const std::optional<Error>& failure);

  Surroundings around_;
  wire::Copy order_;
  Tally tally_;
  std::stop_source stop_;
  Station station_;
  bool is_working_ = false;
  bool has_ended_ = false;
  transport::Event ended_;
};

}  // namespace isobar::transfer
