#pragma once

#include "client/copy_round.h"

namespace isobar::client {

/// Brings the files of one source host to every receiver, in as many rounds as that takes. Each
/// round leaves out the hosts that have failed or finished, and sends only what is missing.
class Delivery {
 public:
  Delivery(CopySetting& setting, std::vector<CopySource> sources);

  Task<> run();
  /// The latest. Null before the first.
  const CopyRound* round() const { return round_.get(); }
  /// By the source, in all rounds.
  Bytes sent() const;
  /// Tells the hosts how it went, for their history and the map.
  void tell_result(std::optional<Seconds> predicted, Seconds actual, bool was_alone);
  void add_to(CopyReport& report) const;

 private:
  struct Receiver {
    const directory::Host* host = nullptr;
    CopyOutcome outcome;
    bool is_settled = false;
    bool needs_no_relay = false;  ///< One could not reach it.
  };

  std::vector<broadcast::Hop> plan() const;
  void judge_round();
  bool judge_receiver(const CopyRound::Party& party);
  void judge_connections();
  void give_up(Receiver& receiver, const Error& error);
  void add_faults(const CopyRound::Party& party);
  Receiver& receiver_at(const directory::Host* host);

  CopySetting& setting_;
  std::vector<CopySource> sources_;
  const directory::Host* source_ = nullptr;
  std::vector<Receiver> receivers_;
  std::unique_ptr<CopyRound> round_;
  Bytes sent_before_;
  int broken_rounds_ = 0;
  std::vector<Error> failures_;
};

}  // namespace isobar::client
