#pragma once

#include <optional>
#include <span>

#include "jobs/job_log.h"
#include "wire/farm.pb.h"

// What `--json` prints of farms.
namespace isobar::formats {

struct TaskRecord {
  jobs::LogRow row;
  std::string output;
  std::string errors;
};

std::string_view state_of(const wire::JobRecord& job);
std::string job_to_json(const wire::JobRecord& job, std::span<const TaskRecord> tasks,
                        const std::optional<std::string>& reduced);
std::string jobs_to_json(std::span<const wire::JobRecord> jobs,
                         const std::vector<std::string>& unreached);
/// The commands of a dry run.
std::string planned_tasks_to_json(const std::vector<std::string>& commands);

}  // namespace isobar::formats
