#include <fmt/format.h>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/terminal.h"
#include "client/profiling.h"
#include "formats/documents.h"
#include "formats/profile_documents.h"

namespace isobar::cli {
namespace {

std::string profiles_text(const std::vector<profile::Profile>& profiles) {
  std::vector<std::string> paragraphs;
  for (const profile::Profile& profile : profiles) {
    const profile::Model model{profile};
    std::size_t runs = 0;
    for (const profile::Observation& seen : profile.observations) runs += seen.runs;
    const auto line = [&](const char* quantity, const profile::Curve& curve) {
      return fmt::format("  {:<16}{}  (±{:.2g}%)\n", quantity, curve.formula(profile.pattern.names),
                         std::min(99.0, 100 * curve.error()));
    };
    paragraphs.push_back(fmt::format(
        "{}: {}\n  on {}, from {} at {}\n{}{}", styled(profile.name, "1"),
        printable(fmt::format("{}", fmt::join(profile.pattern.words, " "))), profile.kind,
        counted(runs, "run"), counted(profile.observations.size(), "size"),
        line("CPU seconds", model.cpu_seconds), line("bytes of memory", model.memory_bytes)));
  }
  return fmt::format("{}", fmt::join(paragraphs, "\n"));
}

int show_profiles(const client::ProfileReport& report, Output output) {
  print(output == Output::json ? formats::profiles_to_json(report.profiles, report.failures)
                               : profiles_text(report.profiles));
  return tell_failures(report.failures);
}

int take_profile(client::ProfileRequest request, const Call& call) {
  client::Client client = connect();
  auto progress = std::make_unique<Progress>();
  request.words = call.words;
  request.on_progress = [&](std::size_t done, std::size_t all) {
    progress->show(fmt::format("Profiling: run {} of {}", done + 1, all));
  };
  const client::ProfileReport report = measure_profile(client, request);
  progress.reset();
  return show_profiles(report, call.output);
}

int list_profiles(const Call& call) {
  client::Client client = connect();
  const client::Profiles profiles{client};
  client::ProfileReport report;
  for (const client::Profiles::Entry& entry : profiles.entries())
    report.profiles.push_back(entry.profile);
  if (report.profiles.empty() && call.output == Output::text)
    tell("You have no profiles. Make one with `isobar profile --size 100..2000 -- COMMAND {}`.");
  return show_profiles(report, call.output);
}

int compose_profiles(const std::string& text, const Call& call) {
  const profile::Routine routine = profile::parse_routine(text);
  client::Client client = connect();
  const profile::RoutineCost cost = predict_routine(client, routine);
  print(call.output == Output::json
            ? formats::routine_to_json(cost)
            : fmt::format("{}: {} computing and {} communicating\n", to_string(cost.total()),
                          to_string(cost.computing), to_string(cost.communicating)));
  return 0;
}

}  // namespace

void add_profile_commands(Command program) {
  auto& request = program.keep<client::ProfileRequest>();
  const Command profile = program.add(
      "profile", "Model the CPU time and memory of the command after --, with {} for its size",
      [&](const Call& call) { return take_profile(request, call); }, Words::needed);
  profile.option("-s,--size", request.sizes,
                 "[NAME=]SIZES for {} or {NAME}: a range such as 100..2000, numbers, or files");
  profile.option("--steps", request.steps, "Sizes in a range (default: 10)").between(2, 32);
  profile.option("--repeat", request.repeats, "Runs at each size (default: 3)").between(1, 1000);
  profile.option("--name", request.name, "A name for the profile (default: from the command)");
  profile.option("--timeout", request.limit, "Stop at a run that takes longer");
  add_selection(profile, "-w,--hosts", request.hosts, "Profile only the kinds of these hosts");

  profile.add("list", "Show your profiles", list_profiles);
  auto& argument = program.keep<std::string>();
  profile
      .add("forget", "Remove a profile",
           [&](const Call& call) {
             client::Client client = connect();
             client::Profiles{client}.forget(argument);
             if (call.output == Output::json) print(formats::value_to_json("name", argument));
             return 0;
           })
      .option("name", argument, "As `isobar profile list` shows it")
      .required();
  profile
      .add("compose", "Predict a routine that is made of profiled commands and messages",
           [&](const Call& call) { return compose_profiles(argument, call); })
      .option("routine", argument, "Such as '4 * (n1:n2:8MB; dgemm(500)@n[1-2])'")
      .required();
}

}  // namespace isobar::cli
