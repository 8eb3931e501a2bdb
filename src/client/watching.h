#pragma once

#include "client/governing.h"
#include "formats/watch_documents.h"

// Probes of single paths, schedules, and what the hosts have kept of both.
namespace isobar::client {

using OnStep = std::function<void(const std::string&)>;

struct ProbeRequest {
  std::vector<std::string> senders;  ///< They send at once.
  std::string to;
  bool is_light = false;
  std::uint32_t streams = 1;
  std::string congestion;
  Bandwidth udp;     ///< From each sender, in place of TCP.
  Seconds length{};  ///< Zero for as long as it takes.
  std::uint32_t ip_version = 0;
};
formats::ProbeReport probe(Client& client, const ProbeRequest& request, const OnStep& on_step = {});

struct DoctorRequest {
  std::string from;
  std::string to;
  std::string disk;
  std::uint32_t ip_version = 0;
};
tuning::Finding consult_doctor(Client& client, const DoctorRequest& request,
                               const OnStep& on_step = {});

struct RecordQuery {
  std::string from;  ///< Empty for all.
  std::string to;
  WallTime since;
  std::uint32_t measurements = 0;  ///< The most of each kind.
  std::uint32_t findings = 0;
  std::uint32_t events = 0;
  bool facts = false;
};

/// Lists are newest first.
struct Records {
  std::vector<tuning::Measurement> measurements;
  std::vector<tuning::Finding> findings;
  std::vector<tuning::Event> events;
  std::vector<tuning::HostFacts> facts;
  formats::Silent silent;
};
/// Sends no probe.
Records read_records(Client& client, const RecordQuery& query);

formats::Activity read_activity(Client& client, formats::Silent& silent);

using ScheduleTexts = std::map<std::string, leases::ScheduleText>;
/// Adds or replaces them. If they are to be `all`, it removes the grid's others.
Unreached put_schedules(Client& client, ScheduleTexts schedules, bool are_all);
Unreached remove_schedule(Client& client, const std::string& name);
Unreached stop_probes(Client& client, bool stops);

}  // namespace isobar::client
