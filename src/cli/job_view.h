#pragma once

#include "cli/grammar.h"
#include "cli/terminal.h"
#include "client/farming.h"
#include "execution/process.h"
#include "formats/job_documents.h"

namespace isobar::cli {

/// What a user sees of a job: its output, log, results folder, progress and exit status.
class JobView : public client::JobWatcher {
 public:
  enum class Visit : std::uint8_t { start, resume, attach };

  JobView(Output output, bool shows_bar, Visit visit)
      : output_{output}, shows_bar_{shows_bar}, visit_{visit} {}

  void on_start(const wire::Job& job) override;
  void on_output(const wire::FarmTask& task, std::uint32_t slot, bool is_error,
                 std::string_view bytes) override;
  void on_result(const wire::FarmTask& task, const wire::TaskOutcome& outcome) override;
  void on_notice(const std::string& text) override;
  void on_progress(const wire::JobRecord& record) override;

  /// Returns the exit status, which is GNU parallel's. Throws Error if the job was stopped.
  int finish(client::Client& client, const wire::JobRecord& record);

 private:
  struct Channel {
    bool is_in_line = false;
    os::Fd file;  ///< In the results folder.
  };

  bool takes_results() const { return !job_.is_detached() || visit_ == Visit::attach; }
  /// For a job that goes on without this command.
  int leave(const wire::JobRecord& record, bool is_held_here) const;
  void open_log();
  void open_results(const wire::FarmTask& task);
  os::Fd create(const wire::FarmTask& task, const char* name, const char* ending) const;
  void emit(bool is_error, std::string_view bytes);
  void flush();
  void feed_reducer(std::string_view bytes);
  std::optional<std::string> finish_reduction();

  Output output_;
  bool shows_bar_;
  Visit visit_;
  wire::Job job_;
  std::array<Channel, 2> channels_;
  std::string pending_;
  bool is_pending_error_ = false;
  os::Fd log_;
  std::string log_rows_;
  std::optional<Progress> progress_;
  os::Fd to_reducer_;
  os::Fd reduced_;
  std::optional<execution::Process> reducer_;
  std::vector<formats::TaskRecord> records_;
  formats::TaskRecord current_;
};

}  // namespace isobar::cli
