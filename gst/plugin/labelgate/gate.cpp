// The state that labelgate's streams share: the timeline, their queues, and flow control.
#include "plugin/labelgate/gate.hpp"

#include "common/pad_helpers.hpp"
#include "common/sound_event_stream.hpp"

namespace earmark::gst {
namespace {

using namespace std::chrono_literals;

/// A queue's initial capacity, beyond the expected delay of the labels.
constexpr Duration base_capacity = 1s;
/// A queue that stays full for this time, while some output is idle, gets more capacity.
constexpr Duration growth_timeout = 100ms;
/// Decisions stop waiting for a stream that sends nothing for this time, beyond its latency.
constexpr Duration stall_timeout = 3s;
/// After one stream is flushed, decisions wait this long for the others.
constexpr Duration flush_timeout = 1s;
/// With mode=duck and live labels, the period at which overdue audio is released.
constexpr Duration overdue_poll_interval = 10ms;

}  // namespace

void Gate::set_settings(const GateSettings& settings) {
  const Lock lock(mutex_);
  settings_ = settings;
  apply_margins();
}

void Gate::set_event_labels(std::vector<std::string> labels) {
  const Lock lock(mutex_);
  selector_.set_event_labels(std::move(labels));
}

Duration Gate::get_event_delay() const {
  const Lock lock(mutex_);
  return selector_.get_max_delay();
}

std::optional<Duration> Gate::get_label_latency() const {
  const std::optional<Duration> latency = get_labelled_stream().live_latency_;
  return latency ? std::optional(*latency + selector_.get_max_delay()) : std::nullopt;
}

void Gate::apply_margins() {
  timeline_.set_margins({settings_.pre_roll, settings_.post_roll, settings_.max_size_time / 2});
}

std::shared_ptr<Gate::Stream> Gate::add_stream(GstPad* sink_pad) {
  auto stream = std::make_shared<Stream>();
  stream->sink_pad_.reset(GST_PAD(gst_object_ref(sink_pad)));
  const Lock lock(mutex_);
  return streams_.emplace_back(std::move(stream));
}

void Gate::remove_stream(const Stream& stream) {
  const Lock lock(mutex_);
  std::erase_if(streams_, [&](const auto& candidate) { return candidate.get() == &stream; });
}

void Gate::update_latencies() {
  Lock lock(mutex_);
  for (const auto& stream : std::vector(streams_)) {
    lock.unlock();
    const std::optional<Duration> latency = query_live_latency(stream->sink_pad_.get());
    lock.lock();
    stream->live_latency_ = latency;
  }
}

std::optional<Duration> Gate::get_live_decision_latency() const {
  const Lock lock(mutex_);
  const std::optional<Duration> latency = get_label_latency();
  // Overdue audio is released within two poll intervals. The other two are for scheduling.
  return latency ? std::optional(*latency + settings_.pre_roll + 4 * overdue_poll_interval)
                 : std::nullopt;
}

GstFlowReturn Gate::add_item(Stream& stream, GateItem item, bool is_selected) {
  Lock lock(mutex_);
  if (item.buffer || item.range) wait_for_space(stream, lock);
  if (stream.is_flushing_) return GST_FLOW_FLUSHING;
  record_item(stream, item, is_selected);
  stream.state_.queue.add_item(std::move(item));
  decide_items();
  return stream.state_.flow_status;
}

void Gate::record_item(Stream& stream, const GateItem& item, bool is_selected) {
  const bool is_labelled = &stream == &get_labelled_stream();
  KeyFrameIndex& key_frames = stream.state_.key_frames;
  if (item.format) stream.format_ = item.format;
  if (guint group_id = 0; item.is_event(GST_EVENT_STREAM_START) &&
                          gst_event_parse_group_id(item.event.get(), &group_id))
    stream.group_id_ = group_id;
  if (item.is_event(GST_EVENT_EOS)) {
    key_frames.has_ended = true;
    if (is_labelled) {
      selector_.release_audio(timeline_, /*max_hold=*/{});
      timeline_.finish_labels();
    }
  }
  if (is_labelled && item.event) record_sound_events(item.event.get());
  // Demuxers send empty gaps ahead of the data, only to advance other streams.
  if (!item.range || (item.event && item.range->start == item.range->end)) return;
  stream.state_.last_input_time = Clock::now();
  const auto [start, end] = *item.range;
  if (is_labelled) {
    selector_.add_audio(start, end, is_selected);
    selector_.release_audio(timeline_, settings_.max_size_time);
  }
  if (!is_awaited_video(stream)) return;
  key_frames.frame_rate_hz = item.frame_rate_hz;
  key_frames.end_time = std::max(key_frames.end_time, end);
  if (item.buffer && (item.format->kind == MediaKind::raw_video ||
                      !GST_BUFFER_FLAG_IS_SET(item.buffer.get(), GST_BUFFER_FLAG_DELTA_UNIT)))
    key_frames.times.push_back(start);
}

void Gate::record_sound_events(GstEvent* event) {
  if (const auto change = parse_sound_event(event); change && change->has_ended)
    selector_.add_ended_event(change->event);
  if (auto progress = parse_progress_event(event)) {
    // The previous range is final, even if the running time jumps back.
    if (progress->is_range_start) selector_.release_audio(timeline_, /*max_hold=*/{});
    selector_.add_progress(std::move(*progress));
    selector_.release_audio(timeline_, settings_.max_size_time);
  }
}

bool Gate::is_awaited_video(const Stream& stream) const {
  return settings_.mode == GateMode::drop && &stream != &get_labelled_stream() &&
         (stream.format_ ? stream.format_->is_video() : gst_pad_is_linked(stream.sink_pad_.get()));
}

// Until each stream has been flushed, the running times of some are those from before the seek.
bool Gate::is_awaiting_flushes() {
  if (std::ranges::none_of(streams_, [](const auto& stream) { return stream->is_awaiting_flush_; }))
    return false;
  if (Clock::now() < flush_deadline_) return true;
  // Some streams continue, so their output times must too.
  timeline_.set_output_origin(flushed_output_end_);
  for (const auto& stream : streams_) stream->is_awaiting_flush_ = false;
  return false;
}

void Gate::collect_changes() {
  for (const GateTimeline::Change& change : timeline_.pull_changes()) {
    if (change.is_open && !settings_.splitmuxsink_name.empty())
      opening_times_.push_back(change.output_time);
    changes_.push_back(change);
    get_labelled_stream().output_condition_.notify_one();
  }
}

std::vector<Duration> Gate::pull_opening_times() {
  const Lock lock(mutex_);
  return std::exchange(opening_times_, {});
}

void Gate::decide_items() {
  const bool can_decide = !is_awaiting_flushes();
  videos_.clear();
  for (const auto& stream : streams_) {
    if (is_awaited_video(*stream)) videos_.push_back(&stream->state_.key_frames);
  }
  if (can_decide) timeline_.update(videos_);
  collect_changes();

  const Duration decided_time = get_decided_time();
  Duration oldest_position = unlimited_time;
  for (const auto& stream : streams_) {
    GateQueue& queue = stream->state_.queue;
    if (settings_.mode == GateMode::duck && stream == streams_.front()) {
      queue.pass_items();
    } else if (can_decide) {
      queue.decide_items(timeline_, decided_time, settings_.mode);
    }
    if (stream->is_active())
      oldest_position = std::min(oldest_position, queue.get_decided_position());
    if (stream->is_output_idle_ && queue.has_ready_item()) stream->output_condition_.notify_one();
    if (stream->is_input_blocked_ && !is_full(*stream)) stream->input_condition_.notify_one();
  }
  // Frames arrive in decoding order, so the next may be earlier than the last.
  timeline_.remove_intervals_before(oldest_position - 10s);
}

// With mode=duck, audio must not be late because live labels are.
Duration Gate::get_decided_time() const {
  const std::optional<Duration> latency = get_label_latency();
  const std::optional<Duration> clock_time =
      settings_.mode == GateMode::duck && latency
          ? get_clock_running_time(element_.get_gst_element())
          : std::nullopt;
  if (!latency || !clock_time) return timeline_.get_decided_time();
  return std::max(timeline_.get_decided_time(),
                  *clock_time - *latency - settings_.pre_roll - overdue_poll_interval);
}

bool Gate::is_at_limit(const Stream& stream) const {
  return stream.state_.queue.get_queued_duration() >= settings_.max_size_time ||
         stream.state_.queue.get_byte_count() >= settings_.max_size_bytes;
}

bool Gate::is_full(const Stream& stream) const {
  if (stream.is_flushing_) return false;
  if (stream.exceeds_time_limit_ && std::ranges::any_of(streams_, [](const auto& other) {
        return other->is_output_idle_ && other->state_.queue.is_waiting_after_hole();
      }))
    return stream.state_.queue.get_byte_count() >= settings_.max_size_bytes;
  const Duration capacity = base_capacity + stream.state_.extra_capacity + settings_.pre_roll +
                            get_label_latency().value_or(selector_.get_max_delay());
  return is_at_limit(stream) || stream.state_.queue.get_queued_duration() >= capacity;
}

void Gate::increase_capacity(Stream& stream) const {
  Duration& extra_capacity = stream.state_.extra_capacity;
  extra_capacity = std::min(2 * extra_capacity + base_capacity, settings_.max_size_time);
  LOG_ELEMENT(element_, DEBUG, "{} has {:.0f} s of extra capacity",
              GST_PAD_NAME(stream.sink_pad_.get()), to_seconds(extra_capacity));
}

void Gate::wait_for_space(Stream& stream, Lock& lock) {
  for (Duration blocked_duration{}; is_full(stream);) {
    if (try_avoid_wait(stream)) continue;
    stream.is_input_blocked_ = true;
    const bool has_space =
        stream.input_condition_.wait_for(lock, growth_timeout, [&] { return !is_full(stream); });
    if (!has_space) {
      lock.unlock();
      update_latencies();
      lock.lock();
    }
    stream.is_input_blocked_ = false;
    stream.state_.last_input_time = Clock::now();
    if (is_full(stream)) resolve_deadlock(stream, blocked_duration += growth_timeout);
  }
}

// Waiting is useless if the full queue's first item needs more input of its own stream, or of one
// that has stalled.
bool Gate::try_avoid_wait(Stream& stream) {
  const GateQueue& queue = stream.state_.queue;
  const std::optional<TimeRange> range = queue.get_pending_range();
  if (!range || queue.has_ready_item()) return false;
  const Stream& slowest_stream = find_slowest_stream();
  if (&slowest_stream == &stream && !is_at_limit(stream)) {
    increase_capacity(stream);
    return true;
  }
  if (&slowest_stream != &stream && !is_stalled(slowest_stream, &stream)) return false;
  LOG_ELEMENT(element_, DEBUG, "deciding {:.3f} s without {}", to_seconds(range->end),
              GST_PAD_NAME(slowest_stream.sink_pad_.get()));
  const Duration frame_duration = to_frame_duration(stream.state_.key_frames.frame_rate_hz);
  timeline_.force_decision(std::max(range->end, range->start + frame_duration) + 1ns);
  flush_deadline_ = {};
  decide_items();
  return true;
}

// Downstream may be waiting for an idle stream, whose next item needs more input of the full one.
void Gate::resolve_deadlock(Stream& stream, Duration blocked_duration) {
  bool is_any_idle = false;
  stream.exceeds_time_limit_ = false;
  for (const auto& other : streams_) {
    if (!other->is_output_idle_ || !other->is_active()) continue;
    is_any_idle = true;
    if (other.get() == &stream || !other->state_.queue.is_waiting_after_hole() ||
        !stream.state_.queue.has_ready_item())
      continue;
    other->state_.queue.announce_hole(timeline_, settings_.mode);
    other->output_condition_.notify_one();
    stream.exceeds_time_limit_ = is_at_limit(stream) && blocked_duration > growth_timeout;
    if (is_at_limit(stream) && blocked_duration > stall_timeout &&
        is_pipeline_set_to_play(element_.get_gst_element())) {
      throw Error("{} has queued max-size-bytes={}, while downstream waits for a hole in {} to end",
                  GST_PAD_NAME(stream.sink_pad_.get()), settings_.max_size_bytes,
                  GST_PAD_NAME(other->sink_pad_.get()));
    }
  }
  if (is_any_idle && !is_at_limit(stream)) increase_capacity(stream);
}

// Neither case discards labelled audio, even if it later continues at its next timestamp.
void Gate::skip_stalled_live_stream() {
  if (is_stalled(get_labelled_stream(), nullptr)) timeline_.close_interval();
  const Stream& slowest_stream = find_slowest_stream();
  if (&slowest_stream != &get_labelled_stream() && is_stalled(slowest_stream, nullptr))
    timeline_.force_decision(timeline_.get_label_time());
}

// Returns the stream for which the next decision waits.
const Gate::Stream& Gate::find_slowest_stream() const {
  const Stream* slowest_stream = &get_labelled_stream();
  Duration earliest_time = timeline_.get_label_time();
  for (const auto& stream : streams_) {
    const KeyFrameIndex& key_frames = stream->state_.key_frames;
    if (is_awaited_video(*stream) && !key_frames.has_ended &&
        key_frames.end_time <= earliest_time) {
      slowest_stream = stream.get();
      earliest_time = key_frames.end_time;
    }
  }
  return *slowest_stream;
}

// `full_stream` is the one that waits, or null if no queue is full.
bool Gate::is_stalled(const Stream& slowest_stream, const Stream* full_stream) const {
  if (slowest_stream.is_input_blocked_ ||
      Clock::now() - slowest_stream.state_.last_input_time <
          stall_timeout + slowest_stream.live_latency_.value_or(Duration{}))
    return false;
  if (slowest_stream.live_latency_) return is_playing(element_.get_gst_element());
  // Labels from a separate source are awaited indefinitely. But one demuxer feeds all the streams
  // of a group, and cannot reach the next audio while the full stream blocks it.
  return full_stream != nullptr && is_at_limit(*full_stream) &&
         (&slowest_stream != &get_labelled_stream() ||
          slowest_stream.group_id_ == full_stream->group_id_);
}

bool Gate::wait_until_pushed(Stream& stream) {
  Lock lock(mutex_);
  stream.input_condition_.wait(lock, [&] {
    return stream.is_flushing_ || (stream.is_output_idle_ && !stream.state_.queue.has_ready_item());
  });
  return !stream.is_flushing_ && !stream.state_.queue.has_pending_caps();
}

void Gate::copy_pooled_buffers(Stream& stream) {
  const Lock lock(mutex_);
  stream.state_.queue.copy_pooled_buffers();
}

Gate::Output Gate::wait_for_output(Stream& stream, GstFlowReturn flow_status) {
  Lock lock(mutex_);
  stream.state_.flow_status = flow_status;
  while (!stream.is_flushing_) {
    if (&stream == &get_labelled_stream() && !changes_.empty())
      return {.changes = std::exchange(changes_, {})};
    if (GateQueue& queue = stream.state_.queue; queue.has_ready_item()) {
      Output output{.item = queue.pop_ready_item()};
      if (stream.is_input_blocked_ && !is_full(stream)) stream.input_condition_.notify_one();
      return output;
    }
    stream.is_output_idle_ = true;
    stream.input_condition_.notify_one();
    const bool can_be_overdue =
        settings_.mode == GateMode::duck && get_labelled_stream().live_latency_;
    const std::cv_status status = stream.output_condition_.wait_for(
        lock, can_be_overdue ? overdue_poll_interval : flush_timeout / 4);
    stream.is_output_idle_ = false;
    if (status == std::cv_status::no_timeout) continue;
    skip_stalled_live_stream();
    decide_items();
    if (settings_.mode == GateMode::drop && stream.state_.queue.is_withholding_preroll())
      return {.is_withholding_preroll = true};
  }
  return {.is_flushing = true};
}

void Gate::add_preroll_gap(Stream& stream) {
  const Lock lock(mutex_);
  if (settings_.splitmuxsink_name.empty()) stream.state_.queue.add_preroll_gap();
}

void Gate::start_flush(Stream& stream) {
  const Lock lock(mutex_);
  stream.is_flushing_ = true;
  stream.input_condition_.notify_one();
  stream.output_condition_.notify_one();
}

void Gate::reset_timeline() {
  timeline_.close_interval();
  collect_changes();
  flushed_output_end_ = timeline_.get_output_end();
  opening_times_.clear();
  timeline_ = {};
  selector_.reset();
  apply_margins();
}

void Gate::stop_flush(Stream& stream, bool resets_running_time) {
  const Lock lock(mutex_);
  const bool has_ended = stream.state_.key_frames.has_ended;
  stream.state_ = Stream::State();
  stream.is_flushing_ = false;
  if (&stream == &get_labelled_stream() && (resets_running_time || has_ended)) reset_timeline();
  // Live labels are not part of a seek in the audio that they duck.
  if (std::exchange(stream.is_awaiting_flush_, false) || !resets_running_time ||
      (settings_.mode == GateMode::duck && get_labelled_stream().live_latency_))
    return;
  for (const auto& other : streams_)
    other->is_awaiting_flush_ = other.get() != &stream && other->format_;
  flush_deadline_ = Clock::now() + flush_timeout;
}

std::vector<GateTimeline::Change> Gate::reset_stream(Stream& stream) {
  const Lock lock(mutex_);
  stream.state_ = Stream::State();
  stream.format_.reset();
  stream.is_awaiting_flush_ = false;
  if (&stream != &get_labelled_stream()) return {};
  reset_timeline();
  return std::exchange(changes_, {});
}

}  // namespace earmark::gst
