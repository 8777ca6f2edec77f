// The engine of the `soundeventdetector` element and `earmark events`.
#include "engine/event_engine.hpp"

#include <fmt/ranges.h>

#include <set>

#include "base/algorithms.hpp"
#include "formats/label_list.hpp"

namespace earmark {

SettingsTable<EventSettings> EventSettings::make_table() {
  using namespace std::chrono_literals;
  using S = EventSettings;
  return {
      {"model", &S::model, "The built-in model, or a file from `earmark train --events`"},
      {"labels", &S::labels, "Only these sound events, with commas between"},
      {"threshold", &S::threshold, {0.01, 1}, "Probability at which an event starts"},
      {"min-gap", &S::min_gap, {0s, 60s}, "A shorter pause does not end an event"},
      {&S::channel, make_channel_parameter()},
  };
}

ParameterSpec make_prefixed_event_parameter(const std::string& name) {
  const ParameterSpecs parameters = describe_settings<EventSettings>();
  ParameterSpec parameter = *std::ranges::find(parameters, name, &ParameterSpec::name);
  parameter.name = "event-" + name;
  parameter.help += "; implies --events";
  return parameter;
}

std::vector<std::size_t> select_event_classes(const EventModel& model, const std::string& labels) {
  const std::vector<std::string>& classes = model.get_classes();
  std::set<std::size_t> indices;
  for (const std::string& label : split_label_list(labels, classes)) {
    if (label.empty()) continue;
    const std::optional<std::size_t> index = find_label_by_key(classes, label);
    if (!index) {
      throw Error("the model has no sound event {:?}; its classes are: {}", label,
                  fmt::join(classes, ", "));
    }
    indices.insert(*index);
  }
  if (indices.empty()) return make_indices(classes.size());
  return {indices.begin(), indices.end()};
}

EventEngine::EventEngine(SharedEventModel model, const EventSettings& settings)
    : Engine(EventEmbedder::rate_hz, settings.channel),
      model_(std::move(model)),
      class_indices_(select_event_classes(*model_, settings.labels)),
      model_probabilities_(model_->get_classes().size()),
      step_probabilities_(class_indices_.size()) {
  for (const std::size_t index : class_indices_) labels_.push_back(model_->get_classes()[index]);
  update_settings(settings);
}

void EventEngine::update_settings(const EventSettings& settings) {
  tracker_config_ = {settings.threshold, settings.min_gap};
  if (tracker_) tracker_->update_config(tracker_config_);
}

Duration EventEngine::get_max_delay() const {
  return get_input_latency() + embedder_->get_latency() +
         hops_to_duration(EventTracker::window_radius, EventEmbedder::step_duration);
}

std::vector<Segment> EventEngine::get_open_events() const {
  if (!tracker_) return {};
  return transform_to<std::vector<Segment>>(
      tracker_->get_open_events(), std::bind_front(&EventEngine::to_timestamped_event, this));
}

Duration EventEngine::get_scored_time() const {
  return to_timestamps({}, tracker_ ? tracker_->get_scored_duration() : Duration{}).end;
}

void EventEngine::clear_results() {
  step_ranges_.clear();
  step_probabilities_.clear();
}

void EventEngine::start_range() {
  embedder_ = model_->make_embedder();
  tracker_ = std::make_unique<EventTracker>(labels_, EventEmbedder::step_duration, tracker_config_);
  step_count_ = 0;
}

void EventEngine::analyse_values(FloatSpan samples) { track_events(embedder_->push(samples)); }

void EventEngine::finish_range() {
  track_events(embedder_->drain());
  tracker_->drain(tracker_changes_);
  collect_changes();
}

void EventEngine::track_events(FloatSpan embeddings) {
  model_probabilities_.clear();
  model_->predict(embeddings, model_probabilities_);
  for (std::size_t row_index = 0; row_index < model_probabilities_.get_row_count(); ++row_index) {
    const auto row = step_probabilities_.append_zero_rows();
    std::ranges::transform(class_indices_, row.begin(), [&](std::size_t class_index) {
      return model_probabilities_[row_index][class_index];
    });
    const Duration start = hops_to_duration(step_count_++, EventEmbedder::step_duration);
    step_ranges_.push_back(to_timestamps(start, start + EventEmbedder::step_duration));
    tracker_->push_row(row, tracker_changes_);
  }
  collect_changes();
}

void EventEngine::collect_changes() {
  for (const auto& [event, has_ended] : tracker_changes_)
    changes_.push_back({to_timestamped_event(event), has_ended});
  tracker_changes_.clear();
}

Segment EventEngine::to_timestamped_event(Segment event) const {
  const auto [start, end] = to_timestamps(event.start, event.end);
  event.start = start;
  event.end = end;
  return event;
}

}  // namespace earmark
