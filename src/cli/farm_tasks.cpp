#include "cli/farm_tasks.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"
#include "os/fd.h"
#include "wire/bundles.h"

namespace isobar::cli {
namespace {

bool is_source_mark(const std::string& word) {
  return word == ":::" || word == ":::+" || word == "::::" || word == "::::+";
}

std::string command_in(const std::vector<std::string>& words, const TaskOptions& options) {
  std::vector<std::string> command{words.begin(), std::ranges::find_if(words, is_source_mark)};
  for (std::string& word : command) {
    if (!options.quotes_command) break;
    if (word != options.replacement) word = jobs::parallel_word(word);
  }
  return fmt::format("{}", fmt::join(command, " "));
}

std::string unescaped(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::size_t known = text[i] == '\\' && i + 1 < text.size()
                                  ? std::string_view{"nrt0\\"}.find(text[i + 1])
                                  : std::string_view::npos;
    plain += known == std::string_view::npos ? text[i] : (++i, "\n\r\t\0\\"[known]);
  }
  return plain;
}

TaskOptions completed(TaskOptions options) {
  options.delimiter = options.is_null_delimited   ? std::string(1, '\0')
                      : options.delimiter.empty() ? "\n"
                                                  : unescaped(options.delimiter);
  if (options.tag.empty() && options.tags) options.tag = options.replacement;
  options.tag = unescaped(options.tag);
  for (const char* ending : {".csv", ".tsv", ".json"}) {
    if (options.results.ends_with(ending)) {
      throw Error{ErrorCode::bad_input, fmt::format("--results does not write {} files", ending),
                  "name a folder, or use --json or --joblog"};
    }
  }
  return options;
}

std::string folder_name_for(std::string_view argument) {
  constexpr std::size_t longest_name = 255;
  std::string name = argument == ".." ? "\\" : "";
  for (const char c : argument) name += c == '/' ? "\\_" : (c == '\\' ? "\\\\" : std::string{c});
  return name.substr(0, longest_name);
}

/// Blocks. Empty at the end.
std::string read_more(int file, const std::string& name) {
  std::string bytes(64 << 10, '\0');
  bytes.resize(os::check(::read(file, bytes.data(), bytes.size()), "read " + name));
  return bytes;
}

}  // namespace

TaskMaker::TaskMaker(TaskOptions options, const std::vector<std::string>& words,
                     jobs::LoggedTasks logged)
    : options_{completed(std::move(options))},
      logged_{std::move(logged)},
      command_text_{command_in(words, options_)},
      command_{jobs::Pattern::command(command_text_, options_.replacement)},
      splitter_{options_.delimiter},
      // Inputs are hashed before their tasks can start, so the first batches are small.
      batch_size_{options_.inputs.empty() ? wire::most_tasks_in_bundle : 4} {
  if (!options_.column_separator.empty()) columns_.emplace(options_.column_separator);
  std::vector<std::string> names = options_.inputs;
  names.insert(names.end(), options_.returns.begin(), options_.returns.end());
  names.push_back(options_.results);
  for (const std::string& name : names) {
    if (jobs::Pattern{name, options_.replacement}.needs_slot())
      throw Error{ErrorCode::bad_input, "{%} cannot be part of a file's name", "use {#}"};
  }
  std::vector<jobs::Source> sources =
      sources_in({std::ranges::find_if(words, is_source_mark), words.end()});
  if (!sources.empty()) combinations_.emplace(std::move(sources), options_.links_sources);
}

std::vector<jobs::Source> TaskMaker::sources_in(std::span<const std::string> words) const {
  std::vector<jobs::Source> sources;
  for (const std::string& file : options_.argument_files) sources.push_back({read_arguments(file)});
  std::string_view mark;
  for (const std::string& word : words) {
    if (is_source_mark(word)) {
      mark = word;
      if (!mark.starts_with("::::")) sources.push_back({{}, mark.ends_with('+')});
    } else if (mark.starts_with("::::")) {
      sources.push_back({read_arguments(word), mark.ends_with('+')});
    } else {
      sources.back().values.push_back(word);
    }
  }
  return sources;
}

jobs::Arguments TaskMaker::read_arguments(const std::string& name) const try {
  const os::Fd file{os::check(name == "-" ? ::dup(STDIN_FILENO) : ::open(name.c_str(), O_RDONLY),
                              "read the arguments")};
  jobs::Splitter splitter{options_.delimiter};
  jobs::Arguments arguments;
  for (bool has_ended = false; !has_ended;) {
    const std::string bytes = read_more(file.get(), "the arguments");
    std::ranges::move(splitter.feed(bytes), std::back_inserter(arguments));
    has_ended = bytes.empty();
  }
  return arguments;
} catch (const Error& error) {
  throw error.within(quoted(name));
}

std::uint64_t TaskMaker::count() {
  if (!combinations_) combinations_.emplace(std::vector{jobs::Source{read_arguments("-")}}, false);
  return combinations_->size();
}

std::optional<jobs::Arguments> TaskMaker::next_arguments(bool may_wait) {
  if (combinations_)
    return taken_ < combinations_->size() ? std::optional{combinations_->at(taken_++)}
                                          : std::nullopt;
  while (read_.empty() && may_wait && !has_input_ended_) {
    const std::string bytes = read_more(STDIN_FILENO, "standard input");
    std::ranges::move(splitter_.feed(bytes), std::back_inserter(read_));
    has_input_ended_ = bytes.empty();
  }
  if (read_.empty()) return std::nullopt;
  jobs::Arguments arguments{std::move(read_.front())};
  read_.pop_front();
  return arguments;
}

std::string TaskMaker::results_for(const jobs::Arguments& arguments) const {
  const jobs::Pattern pattern{options_.results, options_.replacement};
  if (pattern.has_replacements()) return pattern.expand(arguments, sequence_).front();
  std::string folder = options_.results + "/";
  for (std::size_t i = 0; i < arguments.size(); ++i)
    folder += fmt::format("{}/{}/", i + 1, folder_name_for(arguments[i]));
  return folder;
}

std::optional<client::FarmTask> TaskMaker::task_for(jobs::Arguments arguments) {
  const auto is_blank = [](const std::string& argument) { return trim(argument).empty(); };
  if (options_.skips_empty && std::ranges::all_of(arguments, is_blank)) return std::nullopt;
  if (columns_) arguments = (*columns_)(arguments);
  client::FarmTask task{++sequence_, command_.expand(arguments, sequence_)};
  if (logged_.has(sequence_, task.command, arguments)) return std::nullopt;
  if (fmt::formatted_size("{}", fmt::join(task.command, "1024")) > jobs::longest_command) {
    throw Error{ErrorCode::bad_input,
                fmt::format("the command of task {} is longer than 128 KiB", sequence_),
                "put its text in a file, and pass that with --transferfile"};
  }
  const auto expand = [&](const std::string& text) {
    return jobs::Pattern{text, options_.replacement}.expand(arguments, sequence_);
  };
  if (!options_.tag.empty()) task.tag = expand(options_.tag);
  for (const std::string& input : options_.inputs) task.inputs.push_back(expand(input).front());
  for (const std::string& each : options_.returns) task.returns.push_back(expand(each).front());
  std::erase(task.inputs, "");
  std::erase(task.returns, "");
  if (!options_.results.empty()) task.results = results_for(arguments);
  const std::string last_written = task.results + (task.results.ends_with('/') ? "seq" : ".seq");
  if (options_.skips_results && ::access(last_written.c_str(), F_OK) == 0) return std::nullopt;
  return task;
}

std::vector<client::FarmTask> TaskMaker::next() {
  std::vector<client::FarmTask> tasks;
  while (tasks.size() < batch_size_) {
    std::optional<jobs::Arguments> arguments = next_arguments(tasks.empty());
    if (!arguments) break;
    if (auto task = task_for(std::move(*arguments))) tasks.push_back(std::move(*task));
  }
  batch_size_ = std::min(2 * batch_size_, wire::most_tasks_in_bundle);
  return tasks;
}

}  // namespace isobar::cli
