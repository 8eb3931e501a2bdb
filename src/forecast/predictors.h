#pragma once

#include "forecast/predictor.h"

// To add a predictor, write one file like trend.cpp, declare it here and list it in families.cpp.
namespace isobar::forecast {

std::unique_ptr<Predictor> last_value();
std::unique_ptr<Predictor> running_mean();
std::unique_ptr<Predictor> sliding_mean(std::size_t length);
std::unique_ptr<Predictor> sliding_median(std::size_t length);
std::unique_ptr<Predictor> smoothing(double gain);

std::unique_ptr<Predictor> lesser_of_two();
std::unique_ptr<Predictor> greater_of_two();
std::unique_ptr<Predictor> level_with_shifts();
std::unique_ptr<Predictor> trend();
std::unique_ptr<Predictor> autoregression();
std::unique_ptr<Predictor> daily_change();
std::unique_ptr<Predictor> similar_levels();
std::unique_ptr<Predictor> recurring_levels();
std::unique_ptr<Predictor> recurring_changes();
/// Combines the `inputs` predictors that come just before it in the family.
std::unique_ptr<Predictor> regression(std::size_t inputs);

/// The Network Weather Service's family.
Family nws_family();
Family default_family();

}  // namespace isobar::forecast
