// Holds the items of one of labelgate's streams until the timeline has decided their time.
#include "plugin/labelgate/gate_queue.hpp"

#include <gst/video/video-event.h>

namespace earmark::gst {
namespace {

/// Makes an encoder downstream start a GOP, so that a muxer can start a file there.
GstEvent* make_key_frame_request() {
  return gst_video_event_new_downstream_force_key_unit(GST_CLOCK_TIME_NONE, GST_CLOCK_TIME_NONE,
                                                       GST_CLOCK_TIME_NONE, TRUE, 0);
}

/// A buffer is not split only to discard less audio than this sooner.
constexpr std::chrono::milliseconds min_discarded_duration{100};
constexpr std::chrono::seconds min_hole_duration{2};

}  // namespace

void GateQueue::add_item(GateItem item) {
  if (has_eos_) return;
  queued_duration_ += item.queued_duration;
  byte_count_ += item.byte_count;
  pending_items_.push_back(std::move(item));
}

void GateQueue::decide_items(const GateTimeline& timeline, Duration decided_time, GateMode mode) {
  bool is_past_end = false;
  while (!pending_items_.empty()) {
    GateItem& item = pending_items_.front();
    const bool is_raw_audio = item.buffer && item.format->kind == MediaKind::raw_audio;
    if (mode == GateMode::drop && item.is_event(GST_EVENT_SEGMENT)) {
      if (auto event = retimer_.convert_segment(pop_pending_item().event))
        add_ready_item({.event = std::move(event)});
      continue;
    }
    if (!item.range || (mode == GateMode::duck && !is_raw_audio)) {
      add_ready_item(pop_pending_item());
      continue;
    }
    is_past_end = is_past_end || (mode == GateMode::drop && decided_time >= unlimited_time &&
                                  timeline.find_interval(item.range->start) == nullptr);
    if (is_past_end) {
      pop_pending_item();
      continue;
    }
    const bool is_decided = is_raw_audio ? decide_audio(timeline, decided_time, mode)
                            : item.buffer && item.format->kind != MediaKind::other
                                ? decide_packet(timeline, decided_time)
                                : decide_duration(timeline, decided_time);
    if (!is_decided) return;
  }
  // The labels have ended, so a source that never ends must not prevent the pipeline's EOS.
  if (is_past_end && !has_eos_) add_ready_item(GateItem::from_event(gst_event_new_eos()));
}

bool GateQueue::decide_audio(const GateTimeline& timeline, Duration decided_time, GateMode mode) {
  GateItem& item = pending_items_.front();
  const auto [start, end] = item.get_range();
  const std::size_t total_frame_count = item.get_audio_reader().count_frames(item.buffer.get());
  const auto count_frames_before = [&](Duration time) -> std::size_t {
    if (time >= end || end == start) return total_frame_count;
    return gst_util_uint64_scale_round(to_clock_time(time - start), total_frame_count,
                                       to_clock_time(end - start));
  };
  // A boundary is rounded to the nearest frame, so an interval may end just after `start`.
  const GateTimeline::Interval* interval = timeline.find_interval(start);
  if (interval != nullptr && count_frames_before(interval->end) == 0)
    interval = timeline.find_interval(interval->end);
  const Duration open_time =
      interval != nullptr ? get_audio_open_time(*interval, mode) : unlimited_time;
  const bool is_selected = interval != nullptr && count_frames_before(open_time) == 0;
  const Duration boundary = std::min(decided_time, is_selected ? interval->end : open_time);
  const std::size_t frame_count = count_frames_before(boundary);
  if (frame_count < total_frame_count &&
      (frame_count == 0 || (mode == GateMode::drop && interval == nullptr &&
                            boundary < start + min_discarded_duration)))
    return false;

  const bool is_split = frame_count < total_frame_count;
  GateItem head = is_split ? item.split_audio(frame_count) : pop_pending_item();
  if (is_split) subtract_size(head);
  head.is_selected = is_selected;
  if (mode == GateMode::drop && is_selected) {
    kept_audio_duration_ += head.get_range().end - head.get_range().start;
    retimer_.retime_buffer(head, *interval);
  }
  if (mode == GateMode::duck || is_selected) add_ready_item(std::move(head));
  return true;
}

// Each cut is rounded to a frame of audio. Shifting the next one by up to a frame keeps these
// errors from accumulating, for players that count frames and ignore timestamps.
Duration GateQueue::get_audio_open_time(const GateTimeline::Interval& interval,
                                        GateMode mode) const {
  if (mode != GateMode::drop || retimer_.has_reached(interval)) return interval.start;
  const Duration max_shift = pending_items_.front().get_audio_reader().frames_to_duration(1);
  return interval.start +
         std::clamp(kept_audio_duration_ - interval.output_start, -max_shift, max_shift);
}

bool GateQueue::decide_packet(const GateTimeline& timeline, Duration decided_time) {
  const GateItem& packet = pending_items_.front();
  const auto [start, end] = packet.get_range();
  // The middle of a packet is not affected by the rounding of timestamps.
  const Duration middle =
      start + (packet.format->is_video() ? packet.get_frame_duration() : end - start) / 2;
  if (middle >= decided_time) return false;

  GateItem item = pop_pending_item();
  const GateTimeline::Interval* interval = timeline.find_interval(middle);
  const bool is_selected = interval != nullptr && interval->start <= middle;
  if (item.format->kind == MediaKind::encoded_video) {
    if (!GST_BUFFER_FLAG_IS_SET(item.buffer.get(), GST_BUFFER_FLAG_DELTA_UNIT))
      key_frame_time_ = start;
    // In an open GOP, the frames that precede the key frame follow it, and no later one needs them.
    if (!is_selected && start >= key_frame_time_) key_frame_time_.reset();
    if (is_selected && !key_frame_time_) {
      // A muxer must not wait for a key frame that is far ahead.
      if (!retimer_.has_reached(*interval))
        add_gap({timeline.to_output_time(start), timeline.to_output_time(end)});
      return true;
    }
  }
  if (!is_selected) return true;
  if (item.format->kind == MediaKind::raw_video && !retimer_.has_reached(*interval))
    add_ready_item(GateItem::from_event(make_key_frame_request()));
  retimer_.retime_buffer(item, *interval);
  add_ready_item(std::move(item));
  return true;
}

bool GateQueue::decide_duration(const GateTimeline& timeline, Duration decided_time) {
  const auto [start, end] = pending_items_.front().get_range();
  // A gap has no contents, so its decided part is pushed at once, and it delays nothing.
  const bool is_gap = pending_items_.front().event != nullptr;
  if (!is_gap && end >= decided_time) return false;

  GateItem item = pop_pending_item();
  const TimeRange output_range{timeline.to_output_time(start), timeline.to_output_time(end)};
  const GateTimeline::Interval* interval = timeline.find_interval(start);
  if (interval == nullptr || (interval->start > start && interval->start >= end)) return true;
  if (is_gap) {
    if (end > start || item.format == nullptr || item.format->kind == MediaKind::other)
      add_gap(output_range);
  } else {
    retimer_.set_buffer_range(item, output_range);
    add_ready_item(std::move(item));
  }
  return true;
}

bool GateQueue::is_withholding_preroll() const {
  return !has_output_ && (decided_position_ > -unlimited_time || get_pending_range());
}

bool GateQueue::is_waiting_after_hole() const {
  const std::optional<TimeRange> range = get_pending_range();
  return range && range->start > decided_position_ + min_hole_duration;
}

void GateQueue::announce_hole(const GateTimeline& timeline, GateMode mode) {
  const GateItem& item = pending_items_.front();
  // Video encoders hold a gap until their next frame, and splitmuxsink mishandles one.
  if (item.format->is_video()) return;
  if (mode == GateMode::drop) {
    const Duration output_time = timeline.to_output_time(timeline.get_decided_time());
    add_gap({output_time, output_time});
  } else if (const GstClockTime pts = item.buffer->pts;
             pts != GST_CLOCK_TIME_NONE && pts >= GST_MSECOND) {
    add_ready_item(GateItem::from_event(gst_event_new_gap(pts - GST_MSECOND, GST_MSECOND)));
  }
}

void GateQueue::add_gap(TimeRange output_range) { add_ready_item(retimer_.make_gap(output_range)); }

void GateQueue::pass_items() {
  while (!pending_items_.empty()) add_ready_item(pop_pending_item());
}

GateItem GateQueue::pop_pending_item() {
  GateItem item = std::move(pending_items_.front());
  pending_items_.pop_front();
  subtract_size(item);
  if (item.range) decided_position_ = item.range->start;
  return item;
}

void GateQueue::add_ready_item(GateItem item) {
  has_eos_ = has_eos_ || item.is_event(GST_EVENT_EOS);
  has_output_ = has_output_ || has_eos_ || item.range;
  queued_duration_ += item.queued_duration;
  byte_count_ += item.byte_count;
  ready_items_.push_back(std::move(item));
}

GateItem GateQueue::pop_ready_item() {
  GateItem item = std::move(ready_items_.front());
  ready_items_.pop_front();
  subtract_size(item);
  return item;
}

void GateQueue::subtract_size(const GateItem& item) {
  queued_duration_ -= item.queued_duration;
  byte_count_ -= item.byte_count;
}

void GateQueue::copy_pooled_buffers() {
  for (auto* items : {&pending_items_, &ready_items_}) {
    for (GateItem& item : *items) {
      if (item.buffer) copy_pooled_buffer(item.buffer);
    }
  }
}

bool GateQueue::has_pending_caps() const {
  return std::ranges::any_of(pending_items_,
                             [](const GateItem& item) { return item.is_event(GST_EVENT_CAPS); });
}

std::optional<TimeRange> GateQueue::get_pending_range() const {
  return pending_items_.empty() ? std::nullopt : pending_items_.front().range;
}

}  // namespace earmark::gst
