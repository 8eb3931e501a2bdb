#include "cli/commands.h"

namespace isobar::cli {

void add_forecast_command(Command /*program*/) {}

}  // namespace isobar::cli
