// Resolves the option --label of `cut` to classes and sound events, and loads their models.
#pragma once

#include "engine/model_loader.hpp"
#include "model/event_model.hpp"
#include "segmentation/labeller.hpp"

namespace earmark::tool {

/// All labels are spelt as in their models.
struct LabelSelection {
  std::vector<std::string> labels;  ///< of both tiers, in the user's order
  std::vector<std::string> class_labels;
  std::vector<std::string> event_labels;
  SharedModel class_model;       ///< null if `class_labels` is empty
  SharedEventModel event_model;  ///< null if `event_labels` is empty
};

/// Splits `label_list` with split_label_list(). Each label is looked up in the model
/// `model_name`, of either tier, and then in the other tier's default model. Throws if it is in
/// neither.
LabelSelection select_labels(const std::string& label_list, const std::string& model_name,
                             const LabellerSettings& labeller_settings);

/// Returns the classes of `model` that none of `names` matches.
std::vector<EventClass> list_other_classes(const EventModel& model,
                                           const std::vector<std::string>& names);

}  // namespace earmark::tool
