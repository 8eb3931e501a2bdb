#pragma once

#include "client/copying.h"

// Sets rates aside on the links of the map. Calls block, and throw Error.
namespace isobar::client {

using Pieces = std::vector<directory::Reservation>;

/// A fixed rate for a time, or with a volume whatever rate moves that soonest.
struct Wish {
  std::vector<std::pair<std::string, std::string>> paths;  ///< From and to. All get the same.
  std::optional<WallTime> start;                           ///< None for now.
  Bandwidth rate = Bandwidth::unlimited();                 ///< With a volume, the most.
  Seconds duration{};
  std::optional<Bytes> volume;
  WallTime deadline = WallTime::max();  ///< Only with a volume.
  bool is_tied = false;                 ///< It ends with its Grant, or with this process.
};

struct Grant {
  Pieces pieces;  ///< After a refusal, the earliest that could be had.
  std::optional<Error> refusal;
  std::shared_ptr<void> tie;
};

/// On every link of the paths, or on none.
Grant reserve(Client& client, const Wish& wish);
/// All that have not ended, by their start.
Pieces reservations(Client& client);
void cancel_reservation(Client& client, const std::string& id);

struct Timing {
  std::optional<WallTime> start;
  std::optional<WallTime> deadline;
  std::function<void(const Pieces&)> on_reserved;
};

/// Waits for the request's reservation if it names one, or else reserves what the copy needs for as
/// long as it runs. A refusal is thrown, and its remedy is the earliest offer.
CopyReport copy_on_time(Client& client, CopyRequest request, const Timing& timing);

}  // namespace isobar::client
