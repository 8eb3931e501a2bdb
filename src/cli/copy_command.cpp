#include <fmt/format.h>

#include "base/host_list.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/common.h"
#include "cli/terminal.h"
#include "client/copying.h"
#include "formats/json.h"

namespace isobar::cli {
namespace {

struct CopyOptions {
  std::vector<std::string> paths;
  client::CopyRequest request;
  std::string where;
  std::string limit;
  bool is_quiet = false;
};

struct Location {
  std::string hosts;
  std::string path;
};

/// As scp has it, a colon after a slash is part of a name on this machine.
Location location_of(const std::string& text) {
  if (text.empty())
    throw Error{ErrorCode::bad_input, "a path is empty", "write . for the current folder"};
  const std::size_t colon = text.find(':');
  if (colon == 0 || colon == std::string::npos || text.find('/') < colon) return {"", text};
  return {text.substr(0, colon), text.substr(colon + 1)};
}

void add_locations(client::Client& client, std::vector<std::string> paths, const std::string& where,
                   client::CopyRequest& request) {
  const Location destination = location_of(paths.back());
  paths.pop_back();
  request.path = destination.path;
  if (!destination.hosts.empty()) request.hosts = client.names_of({{destination.hosts}, where});
  bool has_list = !destination.hosts.empty();
  for (const std::string& text : paths) {
    const auto [hosts, path] = location_of(text);
    if (hosts.empty()) {
      request.sources.push_back({.path = path});
      continue;
    }
    // By how it is written, so that the layout does not depend on how many hosts match today.
    const bool is_list = !is_valid_name(hosts);
    has_list = has_list || is_list;
    for (const std::string& host : client.names_of({{hosts}, is_list ? where : ""}))
      request.sources.push_back({host, path, is_list});
  }
  if (!has_list && !where.empty())
    throw Error{ErrorCode::bad_input, "--where has no hosts to choose among",
                "name some, as in @lyon:PATH"};
}

std::string progress_line(const client::CopyProgress& progress) {
  if (progress.done == Bytes{}) return "Comparing with what is there";
  return fmt::format("{:.0f}%  {} of {}{}", 100 * progress.done.bits() / progress.total.bits(),
                     to_string(progress.done), to_string(progress.total),
                     progress.left ? ", " + to_string(*progress.left) + " to go" : "");
}

formats::Json describe_copy(const client::CopyReport& report, formats::Json changes) {
  using formats::Json;
  const auto name = [](const std::string& host) { return host.empty() ? Json() : Json(host); };
  Json hosts = Json::array();
  for (const client::CopyOutcome& outcome : report.outcomes) {
    hosts.push_back({{"from", name(outcome.from)},
                     {"to", name(outcome.to)},
                     {"complete", outcome.is_complete},
                     {"copied_files", outcome.copied_files},
                     {"copied_bytes", outcome.copied.count},
                     {"skipped_files", outcome.skipped_files},
                     {"skipped_bytes", outcome.skipped.count},
                     {"streams", outcome.streams},
                     {"relay", name(outcome.relay)},
                     {"shared_with", name(outcome.shared_with)}});
  }
  Json errors = Json::array();
  for (const Error& failure : report.failures) errors.push_back(formats::describe(failure));
  return {{"complete", report.failures.empty()},
          {"sent_bytes", report.sent.count},
          {"duration_s", report.duration.count()},
          {"predicted_s", report.predicted ? Json(report.predicted->count()) : Json()},
          {"copies", std::move(hosts)},
          {"changes", std::move(changes)},
          {"errors", std::move(errors)}};
}

std::string copy_summary(const client::CopyReport& report, bool is_dry_run) {
  // What each source brought to the host that lacked most.
  std::map<std::string, const client::CopyOutcome*> fullest;
  std::set<std::string> receivers;
  for (const client::CopyOutcome& outcome : report.outcomes) {
    if (!outcome.is_complete) continue;
    if (!outcome.to.empty()) receivers.insert(outcome.to);
    const auto amount = [](const client::CopyOutcome& one) {
      return std::tuple{one.copied, one.copied_files, one.skipped_files};
    };
    const client::CopyOutcome*& known = fullest[outcome.from];
    if (known == nullptr || amount(*known) < amount(outcome)) known = &outcome;
  }
  if (fullest.empty()) return {};
  client::CopyOutcome sum;
  for (const auto& [from, outcome] : fullest) {
    sum.copied_files += outcome->copied_files;
    sum.skipped_files += outcome->skipped_files;
    sum.copied += outcome->copied;
  }
  std::string text = fmt::format("{} {} ({})", is_dry_run ? "Would copy" : "Copied",
                                 counted(sum.copied_files, "file"), to_string(sum.copied));
  if (fullest.size() > 1) text += " from " + counted(fullest.size(), "host");
  if (!receivers.empty()) text += " to " + fold_host_list({receivers.begin(), receivers.end()});
  if (!is_dry_run) text += " in " + to_string(report.duration);
  if (report.predicted) text += fmt::format(" (predicted: {})", to_string(*report.predicted));
  if (sum.skipped_files > 0) text += fmt::format("; {} already there", sum.skipped_files);
  return text + ".\n";
}

int run_copy(const CopyOptions& options, const Call& call) {
  std::vector<std::string> paths = options.paths;
  paths.insert(paths.end(), call.words.begin(), call.words.end());
  if (paths.size() < 2) {
    throw Error{ErrorCode::bad_input, "a copy needs a source and a destination",
                "write, for example, `isobar cp data.tar n[1-4]:/scratch/`"};
  }
  client::CopyRequest request = options.request;
  if (!options.limit.empty()) request.limit = parse_rate(options.limit);
  if (!(request.limit > Bandwidth{}))
    throw Error{ErrorCode::bad_input, "--limit is zero", "give a rate such as 20Mbit"};
  os::raise_file_limit();
  client::Client client = connect();
  add_locations(client, std::move(paths), options.where, request);

  std::optional<Progress> progress{std::in_place};
  if (!options.is_quiet && !request.is_dry_run)
    request.on_progress = [&](const client::CopyProgress& now) {
      progress->show(progress_line(now));
    };
  formats::Json changes = formats::Json::array();
  request.on_change = [&](const std::string& host, const std::string& path) {
    const std::string place = host.empty() ? path : host + ":" + path;
    if (call.output == Output::json) return changes.push_back(place);
    print(printable(place) + "\n");
  };
  const client::CopyReport report = client::copy(client, request);
  progress.reset();
  if (call.output == Output::json) {
    print(formats::to_text(describe_copy(report, std::move(changes))));
  } else if (!options.is_quiet) {
    print(copy_summary(report, request.is_dry_run));
  }
  return tell_failures(report.failures);
}

}  // namespace

void add_copy_command(Command program) {
  auto& options = program.keep<CopyOptions>();
  const Command command = program.add(
      "cp", "Copy files to, from or between hosts, or broadcast them to many",
      [&](const Call& call) { return run_copy(options, call); }, Words::allowed);
  command.option("paths", options.paths,
                 "Sources and then the destination, each PATH or HOSTS:PATH");
  client::CopyRequest& request = options.request;
  command.flag("-r,-R,-a,--recursive", request.is_recursive,
               "Copy folders: DIR/ stands for its contents, DIR for the folder itself");
  command.option("--exclude", request.excludes, "Leave out what matches, such as '*.o' or /build/");
  command.flag("-n,--dry-run", request.is_dry_run, "Only list what would be written");
  command.flag("-c,--checksum", request.compares_content,
               "Also compare the content of files whose size and time agree");
  command.option("--limit", options.limit, "Send no faster than this, such as 20Mbit").not_empty();
  add_where(command, options.where);
  command.flag("-q,--quiet", options.is_quiet, "Print only errors");
}

}  // namespace isobar::cli
