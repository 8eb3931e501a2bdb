#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "gossip/pulse.h"
#include "gossip/view.h"
#include "gossip/watch.h"

namespace isobar::gossip {

/// One host's part in gossip: it keeps the view, and does what its policy and its watch decide.
///
/// The driver delivers messages between two hosts in order, and calls on_link_lost() when one may
/// have been dropped. After any input it sends poll_outgoing() and sleeps until deadline().
class Node {
 public:
  Node(directory::HostRecord self, Instant now, Seed seed, const Settings& settings = {});
  /// A host of a grid that formed long ago, as in a simulation. `known` has its own record too.
  Node(View known, HostIndex self, Instant now, Seed seed, const Settings& settings);

  /// Throws Error, and changes nothing, if the settings make no sense.
  void configure(const Settings& settings);
  void on_places(std::shared_ptr<const Places> places);
  /// A host known from before a restart or from a join: greeted, but not vouched for to others.
  void remember(const directory::Host& host, Instant now);
  /// Asks a known host for all that it knows.
  void greet(const HostId& id);
  /// Nothing is heard from it or told of it again.
  void expel(const HostId& id);

  /// Changes this host's record, which is urgent.
  void revise(const std::function<void(directory::HostRecord&)>& change, Instant now);
  /// A small change waits for the next refresh.
  void on_status(const directory::Status& status, Instant now);
  void post(const SharedNotice& notice);
  void leave(Instant now);

  void on_message(const HostId& from, const Message& message, Instant now);
  void on_link_lost(const HostId& peer, Instant now);
  void on_timeout(Instant now);

  Instant deadline() const;
  [[nodiscard]] std::vector<Outgoing> poll_outgoing(Instant now);
  /// Hosts whose state or description changed since the last call.
  [[nodiscard]] std::vector<directory::Host> poll_changes(Instant now);

  const directory::HostRecord& self() const { return *view_[self_].record; }
  const Settings& settings() const { return settings_; }
  const View& view() const { return view_; }
  std::optional<directory::Host> find(const HostId& id, Instant now) const;
  std::vector<directory::Host> hosts(Instant now) const;
  std::vector<std::string> neighbour_names() const;

 private:
  struct Peer {
    Stamp told = 0;            ///< It has every change up to here.
    bool has_told_us = false;  ///< It has sent us everything once.
    bool knows_us = false;
    std::set<HostIndex> asked_by;  ///< Who waits to hear that it answers.
  };
  struct Draft {
    Message message;
    bool has_news = false;
    bool may_be_dropped = true;  ///< If it turns out to say nothing.
  };

  void publish(directory::HostRecord record, Detail changed, Instant now);
  void renew(Instant now);
  /// False if it was not news.
  bool merge(const News& news, Instant written, HostIndex source, Instant now);
  void freshen(HostIndex host, Instant written, HostIndex source);
  void judge(HostIndex host, directory::State said, HostIndex source, Instant now);
  void deny(const News& news, Instant now);
  void set_state(HostIndex host, directory::State state, Instant now);
  void answer_inquiries(HostIndex from, const Message& message, Instant now);
  void act_on(const Watch::Verdicts& verdicts, Instant now);
  void notice_stall(Instant now);
  void beat(Instant now);
  /// False, with a timer set, if it is too soon. Otherwise moves `next_turn` on.
  bool take_turn(Instant& next_turn, Instant now);
  void regroup(Instant now);
  void obey(const std::vector<Send>& sends, Instant now);
  void hurry(Instant now);
  Message& signal(HostIndex to);
  Message& tell(HostIndex to);

  Settings settings_;
  Random random_;
  View view_;
  HostIndex self_;
  std::unique_ptr<Policy> policy_;
  Watch watch_;
  Pulse pulse_;
  directory::Status status_;
  Instant status_sent_;
  std::map<HostIndex, Peer> peers_;
  std::map<HostIndex, Draft> drafts_;
  std::map<HostIndex, Instant> condemned_;  // Dead at that time, unless they deny it.
  std::vector<HostIndex> neighbours_;
  std::vector<HostIndex> lost_;
  std::set<HostIndex> changed_;
  std::size_t live_count_ = 1;
  std::size_t greetings_ = 0;
  Instant next_beat_;
  Instant last_awake_;
  Instant prompt_at_ = Instant::max();
  Instant next_regrouping_;
  Instant next_urgent_news_;
  Instant held_until_ = Instant::max();
  bool needs_regrouping_ = true;
  bool has_urgent_news_ = false;
};

}  // namespace isobar::gossip
