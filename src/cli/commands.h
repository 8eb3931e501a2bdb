#pragma once

#include "cli/program.h"

// Each adds its commands to the program.
namespace isobar::cli {

void add_agent_command(Command program);
void add_deploy_commands(Command program);
void add_token_commands(Command program);
void add_directory_commands(Command program);
void add_resource_commands(Command program);
void add_access_commands(Command program);
void add_oversight_commands(Command program);
void add_history_command(Command program);
void add_forecast_command(Command program);
void add_probe_command(Command program);
void add_measure_commands(Command program);
void add_doctor_command(Command program);
void add_watch_commands(Command program);
void add_map_commands(Command program);
void add_traffic_command(Command program);
void add_copy_command(Command program);
void add_name_commands(Command program);
void add_reserve_command(Command program);
void add_run_command(Command program);
void add_farm_command(Command program);
void add_job_commands(Command program);
void add_mpirun_command(Command program);
void add_profile_commands(Command program);
void add_lab_commands(Command program);

}  // namespace isobar::cli
