#include "tuning/patient.h"

namespace isobar::tuning {

Figures figures_of(const Quiet& quiet) {
  const PingSummary& pings = quiet.pings;
  Figures figures{{"rtt_s", pings.round_trip.count()},
                  {"rtt_median_s", pings.median_round_trip.count()},
                  {"one_way_s", pings.there.delay.count()},
                  {"one_way_back_s", pings.back.delay.count()},
                  {"clock_uncertainty_s", pings.uncertainty.count()},
                  {"jitter_s", pings.there.jitter.count()},
                  {"jitter_back_s", pings.back.jitter.count()},
                  {"loss", pings.there.loss},
                  {"other_sending_bps", quiet.sender_traffic.bits_per_second},
                  {"other_receiving_bps", quiet.receiver_traffic.bits_per_second}};
  // TCP repairs these before they can be seen.
  if (quiet.pings_used_udp) {
    figures.insert({{"loss_back", pings.back.loss},
                    {"reordering", pings.there.reordering},
                    {"reordering_back", pings.back.reordering}});
  }
  if (quiet.connect_time) figures["connect_s"] = quiet.connect_time->count();
  if (quiet.mtu.count > 0) figures["mtu_bytes"] = static_cast<double>(quiet.mtu.count);
  if (quiet.has_black_hole())
    figures["believed_mtu_bytes"] = static_cast<double>(quiet.believed_mtu.count);
  return figures;
}

}  // namespace isobar::tuning
