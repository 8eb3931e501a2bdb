#pragma once

#include "broadcast/tree.h"
#include "client/copying.h"
#include "client/link.h"
#include "transfer/end.h"

namespace isobar::client {

/// What all the rounds of one command share.
struct CopySetting {
  Link& link;
  const CopyRequest& request;
  std::optional<network::Map> map;
  Bandwidth limit_each;
  std::shared_ptr<transfer::Arrivals> arrivals = std::make_shared<transfer::Arrivals>();

  /// Where a party is: for this process, the host of its agent, or null if it has none.
  const directory::Host* location(const directory::Host* host) const;
  /// None unless the map has a way between the two parties.
  std::optional<network::Path> path(const directory::Host* from, const directory::Host* to) const;
};

/// One try at bringing one source's files to its receivers. It ends as soon as any end fails.
class CopyRound {
 public:
  struct Party {
    const directory::Host* host = nullptr;  ///< Null for this process.
    std::size_t parent = 0;
    wire::Copy order;
    wire::CopyState state;
    std::optional<Error> loss;  ///< Its agent refused, or is out of reach.
    std::shared_ptr<transfer::End> end;
    std::unique_ptr<transport::Stream> stream;

    bool has_succeeded() const { return !loss && state.has_ended() && !state.has_failure(); }
    /// What went wrong there, as opposed to at a neighbour.
    std::optional<Error> own_failure() const;
  };

  CopyRound(CopySetting& setting, const std::vector<CopySource>& sources,
            const directory::Host* source, const std::vector<broadcast::Hop>& hops);

  Task<> run();
  /// The source, and then each receiver after its parent.
  std::vector<Party>& parties() { return parties_; }
  const std::vector<Party>& parties() const { return parties_; }
  std::span<const Party> receivers() const { return std::span{parties_}.subspan(1); }

 private:
  void join(std::size_t parent, std::size_t child);
  Task<> follow(Party& party);
  Task<> start(Party& party);
  void pass_on_pace() const;
  void cancel();

  CopySetting& setting_;
  std::vector<Party> parties_;
  bool is_cancelled_ = false;
};

inline std::string name_of(const directory::Host* host) {
  return host != nullptr ? host->record->name : "";
}

}  // namespace isobar::client
