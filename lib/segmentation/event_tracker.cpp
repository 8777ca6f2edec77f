// Turns each class's probability in each step into sound events.
#include "segmentation/event_tracker.hpp"

#include <array>
#include <numeric>
#include <utility>

namespace earmark {

constexpr double release_ratio = 0.7;
/// The centre outweighs the rest, so that an event of one step can reach a threshold of 0.5.
constexpr std::array<float, 2 * EventTracker::window_radius + 1> window_weights{1, 3, 1};

EventTracker::EventTracker(std::vector<std::string> labels, Duration step_duration, Config config)
    : step_duration_(step_duration), config_(config), window_(labels.size()) {
  for (std::string& label : labels) states_.push_back({std::move(label)});
}

void EventTracker::push_row(FloatSpan probabilities, std::vector<EventChange>& changes) {
  window_.append(probabilities);
  if (++received_row_count_ > window_radius) score_next_step(changes);
}

void EventTracker::drain(std::vector<EventChange>& changes) {
  while (step_count_ < received_row_count_) score_next_step(changes);
  for (ClassState& state : states_) {
    if (const auto event = std::exchange(state.open_event, {})) changes.push_back({*event, true});
  }
}

std::vector<Segment> EventTracker::get_open_events() const {
  std::vector<Segment> events;
  for (const ClassState& state : states_) {
    if (state.open_event) events.push_back(*state.open_event);
  }
  return events;
}

void EventTracker::score_next_step(std::vector<EventChange>& changes) {
  const Duration start = get_scored_duration();
  const Duration end = start + step_duration_;
  // The window is truncated at the start and the end of the stream.
  const FloatSpan weights =
      FloatSpan(window_weights)
          .subspan(window_radius - std::min(step_count_, window_radius), window_.get_row_count());
  const float weight_sum = std::reduce(weights.begin(), weights.end());
  for (std::size_t index = 0; index < states_.size(); ++index) {
    auto& [label, score, event] = states_[index];
    score = 0;
    for (std::size_t row = 0; row < weights.size(); ++row)
      score += weights[row] * window_[row][index];
    score /= weight_sum;
    if (!event) {
      if (score < config_.threshold) continue;
      event = {start, end, label, score};
      changes.push_back({*event});
    } else if (score > release_ratio * config_.threshold) {
      event->end = end;
      event->confidence = std::max<double>(event->confidence, score);
    } else if (end - event->end >= config_.min_gap) {
      changes.push_back({*event, true});
      event.reset();
    }
  }
  if (++step_count_ > window_radius) window_.remove_first_rows(1);
}

}  // namespace earmark
