// Resolves the option --label of `cut` to classes and sound events, and loads their models.
#include "tool/input/label_selection.hpp"

#include <fmt/ranges.h>

#include "engine/event_engine.hpp"
#include "formats/label_list.hpp"

namespace earmark::tool {
namespace {

std::optional<std::string> find_label(const std::vector<std::string>& labels,
                                      const std::string& name) {
  const std::optional<std::size_t> index = find_label_by_key(labels, name);
  return index ? std::optional(labels[*index]) : std::nullopt;
}

}  // namespace

LabelSelection select_labels(const std::string& label_list, const std::string& model_name,
                             const LabellerSettings& labeller_settings) {
  const bool is_event_model = find_model_tier(model_name) == ResultTier::events;
  const SharedModel class_model = load_model(is_event_model ? "default" : model_name);
  const std::vector<std::string> classes = Labeller(class_model, labeller_settings).get_labels();
  SharedEventModel event_model = is_event_model ? load_event_model(model_name) : nullptr;

  LabelSelection selection;
  const auto add_label = [&](const std::string& name) {
    const auto event_label =
        event_model ? find_label(event_model->get_classes(), name) : std::nullopt;
    const auto class_label = find_label(classes, name);
    if (class_label && !(is_event_model && event_label)) {
      selection.labels.push_back(selection.class_labels.emplace_back(*class_label));
      selection.class_model = class_model;
    } else if (event_label) {
      selection.labels.push_back(selection.event_labels.emplace_back(*event_label));
      selection.event_model = event_model;
    }
    return class_label || event_label;
  };
  std::vector<std::string> known_labels = classes;
  if (event_model) std::ranges::copy(event_model->get_classes(), std::back_inserter(known_labels));
  for (const std::string& name : split_label_list(label_list, known_labels)) {
    if (add_label(name)) continue;
    // The built-in event model is loaded only now, since most cuts do not need it.
    if (!event_model) event_model = load_event_model(default_event_model_name);
    if (!add_label(name)) {
      throw Error("--label has {:?}, but the {}model has only {}, and the event model only {}",
                  name, is_event_model ? "default " : "", fmt::join(classes, ", "),
                  fmt::join(event_model->get_classes(), ", "));
    }
  }
  return selection;
}

std::vector<EventClass> list_other_classes(const EventModel& model,
                                           const std::vector<std::string>& names) {
  std::vector<EventClass> classes;
  for (std::size_t index = 0; index < model.get_classes().size(); ++index) {
    if (!find_label(names, model.get_classes()[index])) classes.push_back(model.get_class(index));
  }
  return classes;
}

}  // namespace earmark::tool
