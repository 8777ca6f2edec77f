// Merges the classes and the sound events that open a gate into one sequence in time order.
#include "segmentation/gate_selector.hpp"

#include <functional>

namespace earmark {

void GateSelector::add_audio(Duration start, Duration end, bool is_selected) {
  held_audio_.push_back({start, end, is_selected});
}

void GateSelector::release_audio(GateTimeline& timeline, Duration max_hold) {
  if (held_audio_.empty()) return;
  const Duration final_time =
      event_labels_.empty()
          ? unlimited_time
          : std::max(
                progress_.get_final_time(std::bind_front(&GateSelector::is_event_selected, this)),
                held_audio_.back().end - max_hold);
  for (; !held_audio_.empty() && held_audio_.front().end <= final_time; held_audio_.pop_front())
    add_labels(timeline, held_audio_.front());
  if (held_audio_.empty() || held_audio_.front().start >= final_time) return;
  AudioRange& audio = held_audio_.front();
  add_labels(timeline, {audio.start, final_time, audio.is_selected});
  audio.start = final_time;
}

void GateSelector::reset() {
  held_audio_.clear();
  ended_events_.clear();
  progress_ = {.max_delay = progress_.max_delay};
}

bool GateSelector::is_event_selected(const Segment& event) const {
  return std::ranges::count(event_labels_, event.label) > 0;
}

void GateSelector::add_labels(GateTimeline& timeline, const AudioRange& audio) {
  timeline.add_label(audio.start, audio.end, audio.is_selected);
  std::vector<std::pair<Duration, Duration>> overlaps;
  for (const auto* events : {&ended_events_, &progress_.open_events}) {
    for (const Segment& event : *events) {
      if (event.start < audio.end && event.end > audio.start && is_event_selected(event))
        overlaps.emplace_back(std::max(event.start, audio.start), std::min(event.end, audio.end));
    }
  }
  std::ranges::sort(overlaps);
  for (const auto& [start, end] : overlaps) timeline.add_label(start, end, /*is_selected=*/true);
  std::erase_if(ended_events_, [&](const Segment& event) { return event.end <= audio.end; });
}

}  // namespace earmark
