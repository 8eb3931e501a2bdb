#include "cli/host_output.h"

#include <algorithm>
#include <mutex>

#include <fmt/format.h>
#include <unistd.h>

#include "base/host_list.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "formats/documents.h"
#include "os/fd.h"

namespace isobar::cli {
namespace {

constexpr std::size_t longest_line = 1 << 20;
constexpr int timed_out_status = 124;  // As timeout(1) has it.

void emit(bool is_error, std::string_view bytes) {
  static std::mutex mutex;
  const std::scoped_lock lock{mutex};
  if (is_error) {
    os::write_all(STDERR_FILENO, bytes);
  } else {
    print(bytes);
  }
}

int status_of(const client::CommandResult& result) {
  if (result.timed_out) return timed_out_status;
  if (result.failure) return run_failed;
  return result.as_shell_would();
}

/// Hosts by what they have in common, in the order of each group's first.
class HostGroups {
 public:
  void add(std::string_view key, const std::string& host) {
    const auto [place, is_new] = places_.try_emplace(key, groups.size());
    if (is_new) groups.push_back({key, {}});
    groups[place->second].second.push_back(host);
  }
  std::vector<std::pair<std::string_view, std::vector<std::string>>> groups;

 private:
  std::unordered_map<std::string_view, std::size_t> places_;
};

/// What follows the host's name in the line about its end; empty if there is nothing to say.
std::string verdict_on(const client::CommandResult& result, bool is_alone) {
  if (result.timed_out) return " timed out; give it longer with --timeout";
  if (const std::optional<Error>& failure = result.failure) {
    const std::string text = printable(failure->what());
    return text.starts_with(result.host + " ") ? text.substr(result.host.size()) : ": " + text;
  }
  if (result.succeeded() || is_alone) return "";
  return fmt::format(" exited with status {}", status_of(result));
}

}  // namespace

HostOutput::HostOutput(Style style, std::vector<std::string> hosts)
    : style_{style}, hosts_{std::move(hosts)}, pending_(std::max<std::size_t>(1, hosts_.size())) {}

void HostOutput::take(std::size_t host, bool is_error, std::string_view bytes) {
  if (style_ == Style::raw) return emit(is_error, bytes);
  pending_[host][is_error ? 1 : 0] += bytes;
  emit_lines(host, is_error, false);
}

void HostOutput::emit_lines(std::size_t host, bool is_error, bool is_last) {
  if (style_ != Style::lines && style_ != Style::prefixed) return;
  std::string& pending = pending_[host][is_error ? 1 : 0];
  if (!pending.empty() && pending.back() != '\n' && (is_last || pending.size() > longest_line))
    pending += '\n';
  std::string text;
  std::size_t start = 0;
  for (auto end = pending.find('\n'); end != std::string::npos; end = pending.find('\n', start)) {
    if (style_ == Style::prefixed) text.append(hosts_[host]).append(": ");
    text.append(pending, start, end + 1 - start);
    start = end + 1;
  }
  pending.erase(0, start);
  emit(is_error, text);
}

void HostOutput::emit_merged(bool is_error) const {
  HostGroups alike;
  for (std::size_t host = 0; host < hosts_.size(); ++host)
    alike.add(pending_[host][is_error ? 1 : 0], hosts_[host]);
  for (const auto& [text, hosts] : alike.groups) {
    if (text.empty()) continue;
    emit(is_error, fmt::format("{0:-<15}\n{1} ({2})\n{0:-<15}\n{3}{4}", "", fold_host_list(hosts),
                               hosts.size(), text, text.ends_with('\n') ? "" : "\n"));
  }
}

int HostOutput::finish(const std::vector<client::CommandResult>& results) {
  hosts_.clear();
  for (const client::CommandResult& result : results) hosts_.push_back(result.host);
  for (const bool is_error : {false, true}) {
    if (style_ == Style::merged) emit_merged(is_error);
    for (std::size_t host = 0; host < hosts_.size(); ++host) emit_lines(host, is_error, true);
  }

  std::vector<formats::CommandRecord> records;
  std::vector<std::string> verdicts;
  for (std::size_t host = 0; host < results.size(); ++host) {
    const client::CommandResult& result = results[host];
    records.push_back({result.host, status_of(result), std::move(pending_[host][0]),
                       std::move(pending_[host][1]), result.failure, result.timed_out,
                       result.elapsed, result.cpu_time, result.peak_memory});
    verdicts.push_back(verdict_on(result, results.size() == 1));
  }
  HostGroups alike;
  for (std::size_t host = 0; host < results.size(); ++host) alike.add(verdicts[host], hosts_[host]);
  for (const auto& [verdict, hosts] : alike.groups) {
    if (!verdict.empty()) tell(fmt::format("isobar: {}{}", fold_host_list(hosts), verdict));
  }
  if (style_ == Style::json) print(formats::commands_to_json(records));
  return std::ranges::max(records, {}, &formats::CommandRecord::status).status;
}

}  // namespace isobar::cli
