// The state that labelgate's streams share: the timeline, their queues, and flow control.
#pragma once

#include <condition_variable>
#include <mutex>

#include "common/element.hpp"
#include "plugin/labelgate/gate_queue.hpp"
#include "segmentation/gate_selector.hpp"

namespace earmark::gst {

/// Each stream has a thread that adds items, and another that takes the ready ones, so that no
/// stream waits for another's downstream. All functions are thread-safe.
///
/// A queue blocks its input at a capacity that starts at the expected delay of the labels. If the
/// streams then stall, the capacity doubles, up to the limits in GateSettings.
class Gate {
 public:
  using Clock = std::chrono::steady_clock;

  /// Only Gate accesses the members, under its mutex.
  class Stream {
    friend class Gate;

    /// What a flush resets.
    struct State {
      GateQueue queue = {};
      KeyFrameIndex key_frames = {};
      Duration extra_capacity{};
      Clock::time_point last_input_time = Clock::now();
      GstFlowReturn flow_status = GST_FLOW_OK;  ///< of the last push
    };

    /// Whether the stream has started, and has items still to be decided.
    bool is_active() const {
      return format_ && (!state_.key_frames.has_ended || state_.queue.get_pending_range());
    }

    GstPtr<GstPad> sink_pad_;
    std::shared_ptr<const MediaFormat> format_;  ///< null before the caps
    std::optional<Duration> live_latency_;       ///< upstream's; null unless it is live
    std::optional<guint> group_id_;
    State state_;
    bool is_flushing_ = true;
    bool is_awaiting_flush_ = false;  ///< whether another stream has been flushed, and this not yet
    bool is_input_blocked_ = false;
    bool exceeds_time_limit_ = false;  ///< while another stream's next item is far ahead
    bool is_output_idle_ = false;
    std::condition_variable input_condition_;
    std::condition_variable output_condition_;
  };

  /// What the output thread of a stream does next. One member is set.
  struct Output {
    std::optional<GateItem> item = {};
    std::vector<GateTimeline::Change> changes = {};  ///< only for the labelled stream
    bool is_withholding_preroll = false;  ///< set periodically, until the first buffer passes
    bool is_flushing = false;
  };

  explicit Gate(const Element& element) : element_(element) { apply_margins(); }

  void set_settings(const GateSettings& settings);
  /// Sets the sound events that open the gate, as upstream spells them.
  void set_event_labels(std::vector<std::string> labels);
  /// The maximum time for which a decision waits for sound events.
  Duration get_event_delay() const;
  /// The first stream is the labelled one. A stream starts in the flushing state.
  std::shared_ptr<Stream> add_stream(GstPad* sink_pad);
  void remove_stream(const Stream& stream);
  /// Queries upstream of every stream.
  void update_latencies();
  /// The latency from the capture of the labelled audio until its time is decided, or null unless
  /// that audio is live.
  std::optional<Duration> get_live_decision_latency() const;

  /// Blocks while the queue is full, unless `item` is an event other than GAP. `is_selected`
  /// applies to the labelled stream. Returns the status of the last push, or GST_FLOW_FLUSHING.
  GstFlowReturn add_item(Stream& stream, GateItem item, bool is_selected = false);
  /// Blocks until the ready items have been pushed. Returns false if the query that follows must
  /// not be forwarded, because of a flush or because downstream has not received the caps.
  bool wait_until_pushed(Stream& stream);
  void copy_pooled_buffers(Stream& stream);
  /// Blocks until there is output. `flow_status` is the result of the previous push.
  Output wait_for_output(Stream& stream, GstFlowReturn flow_status);

  /// Does nothing if the output goes to splitmuxsink, which hangs at an initial gap in
  /// GStreamer 1.22.
  void add_preroll_gap(Stream& stream);
  /// Returns the output time of each interval that has opened since the last call.
  std::vector<Duration> pull_opening_times();

  /// Unblocks both threads of `stream`.
  void start_flush(Stream& stream);
  /// Discards the items of `stream`. If `resets_running_time`, also discards the timeline if
  /// `stream` is the labelled one, and decisions wait briefly for the other streams' flushes.
  void stop_flush(Stream& stream, bool resets_running_time);
  /// Discards the items and the caps of a stream that has stopped. For the labelled one, discards
  /// the timeline too, and returns its last changes.
  std::vector<GateTimeline::Change> reset_stream(Stream& stream);

 private:
  using Lock = std::unique_lock<std::mutex>;

  Stream& get_labelled_stream() const { return *streams_.front(); }
  /// Whether decisions wait for `stream`, as they do for any that is or may be video.
  bool is_awaited_video(const Stream& stream) const;
  void record_item(Stream& stream, const GateItem& item, bool is_selected);
  void record_sound_events(GstEvent* event);
  /// Null unless the labelled stream is live.
  std::optional<Duration> get_label_latency() const;
  void decide_items();
  bool is_awaiting_flushes();
  void collect_changes();
  void reset_timeline();
  Duration get_decided_time() const;
  void apply_margins();

  bool is_full(const Stream& stream) const;
  bool is_at_limit(const Stream& stream) const;
  void wait_for_space(Stream& stream, Lock& lock);
  bool try_avoid_wait(Stream& stream);
  void resolve_deadlock(Stream& stream, Duration blocked_duration);
  void skip_stalled_live_stream();
  const Stream& find_slowest_stream() const;
  bool is_stalled(const Stream& slowest_stream, const Stream* full_stream) const;
  void increase_capacity(Stream& stream) const;

  const Element& element_;
  mutable std::mutex mutex_;
  GateSettings settings_;
  std::vector<std::shared_ptr<Stream>> streams_;
  GateSelector selector_;
  GateTimeline timeline_;
  std::vector<KeyFrameIndex*> videos_;         ///< reused by decide_items()
  std::vector<GateTimeline::Change> changes_;  ///< not yet given to the labelled stream's thread
  std::vector<Duration> opening_times_;
  Clock::time_point flush_deadline_;
  Duration flushed_output_end_{};  ///< of the timeline that the last flush discarded
};

}  // namespace earmark::gst
