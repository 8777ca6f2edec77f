// Decides which time intervals of a set of synchronised streams pass a gate.
#include "segmentation/gate_timeline.hpp"

#include <algorithm>
#include <utility>

namespace earmark {
namespace {

/// Timestamps are rounded, in some containers to milliseconds.
constexpr std::chrono::milliseconds timestamp_tolerance{1};

/// Rounds `duration` up to whole frames of the first video that has a constant frame rate.
Duration round_up_to_frames(Duration duration, std::span<KeyFrameIndex* const> videos) {
  for (const KeyFrameIndex* video : videos) {
    if (const double rate_hz = video->frame_rate_hz; rate_hz > 0)
      return from_seconds(std::ceil(to_seconds(duration) * rate_hz - 1e-6) / rate_hz);
  }
  return duration;
}

}  // namespace

void GateTimeline::add_label(Duration start, Duration end, bool is_selected) {
  if (!first_label_start_) first_label_start_ = start;
  label_time_ = std::max(label_time_, end - margins_.pre_roll);
  label_end_ = std::max(label_end_, end);
  if (!is_selected) return;
  const Request request{std::max(start - margins_.pre_roll, *first_label_start_),
                        end + margins_.post_roll};
  if (requests_.empty() || request.start > requests_.back().end) requests_.push_back(request);
  requests_.back().end = std::max(requests_.back().end, request.end);
}

void GateTimeline::close_interval() {
  if (!is_open_) return;
  force_decision(intervals_.back().end + Duration{1});
  advance_decided_time(forced_time_);
}

void GateTimeline::update(std::span<KeyFrameIndex* const> videos) {
  while (!requests_.empty() && try_add_interval(requests_.front(), videos)) requests_.pop_front();
  if (requests_.empty()) {
    const Duration cut_time = find_cut_time(label_time_, videos);
    const bool has_ended = label_time_ == unlimited_time;
    if (has_ended && is_open_) {
      Interval& interval = intervals_.back();
      const Duration duration = std::max(label_end_, forced_time_) - interval.start;
      interval.end = std::min(interval.end, interval.start + round_up_to_frames(duration, videos));
    }
    advance_decided_time(has_ended ? unlimited_time : cut_time);
  }
  advance_decided_time(forced_time_);
}

Duration GateTimeline::get_decided_time() const {
  return decided_time_ == unlimited_time
             ? decided_time_
             : std::min(decided_time_, std::max(label_end_, forced_time_));
}

// Returns the latest time up to `time` from which every video can be decoded. While a video has not
// reached `time`, that is a lower bound.
Duration GateTimeline::find_cut_time(Duration time, std::span<KeyFrameIndex* const> videos) const {
  const Duration earliest_time = std::max(forced_time_, time - margins_.max_key_frame_distance);
  Duration cut_time = time;
  for (KeyFrameIndex* video : videos) {
    auto& times = video->times;
    while (times.size() > 1 && times[1] <= std::max(time, forced_time_)) times.pop_front();
    if (time <= forced_time_ || (video->has_ended && video->end_time <= time)) continue;
    const bool has_key_frame = !times.empty() && times.front() >= earliest_time;
    cut_time =
        std::min(cut_time, has_key_frame ? times.front() : std::max(video->end_time, forced_time_));
  }
  return cut_time;
}

bool GateTimeline::try_add_interval(const Request& request,
                                    std::span<KeyFrameIndex* const> videos) {
  if (!is_open_ || request.start > intervals_.back().end + timestamp_tolerance) {
    advance_decided_time(find_cut_time(request.start, videos));
    const auto is_behind = [&](const KeyFrameIndex* video) {
      return !video->has_ended && video->end_time <= request.start;
    };
    if (request.start > forced_time_ && std::ranges::any_of(videos, is_behind)) return false;
  }
  if (request.end <= decided_time_) return true;
  if (!std::exchange(is_open_, true)) {
    intervals_.push_back({decided_time_, decided_time_, get_output_end()});
    changes_.push_back({true, decided_time_, get_output_end()});
  }
  Interval& interval = intervals_.back();
  decided_time_ = interval.end = std::max(
      interval.end, interval.start + round_up_to_frames(request.end - interval.start, videos));
  return true;
}

void GateTimeline::advance_decided_time(Duration time) {
  if (time <= decided_time_ + (is_open_ && time > forced_time_ ? timestamp_tolerance : Duration{}))
    return;
  if (std::exchange(is_open_, false))
    changes_.push_back({false, intervals_.back().end, get_output_end()});
  decided_time_ = time;
}

const GateTimeline::Interval* GateTimeline::find_interval(Duration time) const {
  const auto interval = std::ranges::upper_bound(intervals_, time, {}, &Interval::end);
  return interval != intervals_.end() ? &*interval : nullptr;
}

Duration GateTimeline::to_output_time(Duration time) const {
  const Interval* interval = find_interval(time);
  return interval != nullptr ? interval->to_output_time(std::max(time, interval->start))
                             : get_output_end();
}

Duration GateTimeline::get_output_end() const {
  return intervals_.empty() ? output_origin_
                            : intervals_.back().to_output_time(intervals_.back().end);
}

void GateTimeline::remove_intervals_before(Duration time) {
  while (intervals_.size() > 1 && intervals_.front().end < time) intervals_.pop_front();
}

std::vector<GateTimeline::Change> GateTimeline::pull_changes() {
  return std::exchange(changes_, {});
}

}  // namespace earmark
