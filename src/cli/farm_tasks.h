#pragma once

#include <deque>

#include "client/farming.h"
#include "jobs/job_log.h"
#include "jobs/pattern.h"

namespace isobar::cli {

/// The options that say what a farm's tasks are.
struct TaskOptions {
  std::vector<std::string> argument_files;
  std::string delimiter;
  bool is_null_delimited = false;
  bool links_sources = false;
  bool skips_empty = false;
  bool quotes_command = false;
  std::string column_separator;
  std::string replacement = "{}";
  bool tags = false;
  std::string tag;
  std::vector<std::string> inputs;
  std::vector<std::string> returns;
  std::string results;
  bool skips_results = false;  ///< Those that are in the folder already.
};

/// Makes tasks of a command line in GNU parallel's syntax. Calls throw Error.
class TaskMaker {
 public:
  /// `words` are the command and the sources that follow it.
  TaskMaker(TaskOptions options, const std::vector<std::string>& words, jobs::LoggedTasks logged);

  const std::string& command() const { return command_text_; }
  bool reads_input() const { return !combinations_; }
  /// Reads all the arguments to count them.
  std::uint64_t count();
  /// A few tasks, and none only at the end. It blocks while standard input has no more.
  std::vector<client::FarmTask> next();

 private:
  std::vector<jobs::Source> sources_in(std::span<const std::string> words) const;
  jobs::Arguments read_arguments(const std::string& name) const;
  /// With `may_wait` it is empty only at the end.
  std::optional<jobs::Arguments> next_arguments(bool may_wait);
  std::optional<client::FarmTask> task_for(jobs::Arguments arguments);
  std::string results_for(const jobs::Arguments& arguments) const;

  TaskOptions options_;
  jobs::LoggedTasks logged_;
  std::string command_text_;
  jobs::Pattern command_;
  std::optional<jobs::Columns> columns_;
  std::optional<jobs::Combinations> combinations_;
  std::uint64_t taken_ = 0;
  jobs::Splitter splitter_;
  std::deque<std::string> read_;
  bool has_input_ended_ = false;
  std::uint64_t sequence_ = 0;
  std::size_t batch_size_;
};

}  // namespace isobar::cli
