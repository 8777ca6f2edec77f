// Loads the built-in models and users' model files, and shares each between streams.
#pragma once

#include "model/model.hpp"
#include "segmentation/result_tier.hpp"

namespace earmark {

class EventModel;

using SharedModel = std::shared_ptr<const Model>;
using SharedEventModel = std::shared_ptr<const EventModel>;

/// A built-in model by its name, or else a file by its path. Errors start with that name.
SharedModel load_model(const std::string& name);
SharedEventModel load_event_model(const std::string& name);
/// Tells which of those two functions can load a model.
ResultTier find_model_tier(const std::string& name);

bool is_builtin_model(const std::string& name);
/// The contents of a built-in model's file.
std::string read_builtin_model(const std::string& name);

/// The parameter `model`, whose value is a `name` for load_model().
ParameterSpec make_model_parameter(const std::string& default_name);

}  // namespace earmark
