#pragma once

#include <string>

#include "mapper/survey.h"

namespace isobar::cli {

/// Throws Error if it could not be written, so that no survey is spent on it.
void check_report_file(const std::string& file);

/// The portal's map and heat map, as one page that needs nothing else.
void write_report(const std::string& file, const mapper::SurveyResult& survey);

}  // namespace isobar::cli
