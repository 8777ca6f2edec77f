// Holds the items of one of labelgate's streams until the timeline has decided their time.
#pragma once

#include <deque>

#include "plugin/labelgate/gate_settings.hpp"
#include "plugin/labelgate/item_retimer.hpp"

namespace earmark::gst {

/// An item is pending until it is decided. It is then discarded, or is ready to be pushed. The
/// caller provides the locking.
class GateQueue {
 public:
  void add_item(GateItem item);
  /// Decides the pending items before `decided_time`, in order. Raw audio is split at the
  /// boundaries of the intervals. With GateMode::drop, the selected items are retimed and the
  /// others discarded. With GateMode::duck, only raw audio waits, and nothing is discarded.
  void decide_items(const GateTimeline& timeline, Duration decided_time, GateMode mode);
  /// Makes all pending items ready, unchanged.
  void pass_items();
  /// Whether the stream has had input, but no output on which a sink would preroll.
  bool is_withholding_preroll() const;
  void add_preroll_gap() {
    if (is_withholding_preroll()) add_gap({});
  }
  /// Whether the first pending item starts much later than the item before it.
  bool is_waiting_after_hole() const;
  /// Makes a GAP event ready, which lets a muxer or a mixer process the other streams up to the
  /// decided time. Requires is_waiting_after_hole().
  void announce_hole(const GateTimeline& timeline, GateMode mode);
  GateItem pop_ready_item();
  /// Replaces each buffer that belongs to a pool with a copy.
  void copy_pooled_buffers();

  bool has_ready_item() const { return !ready_items_.empty(); }
  bool has_pending_caps() const;
  /// The time of the oldest pending item, or null if there is none.
  std::optional<TimeRange> get_pending_range() const;
  /// The start of the last item that was decided.
  Duration get_decided_position() const { return decided_position_; }
  Duration get_queued_duration() const { return queued_duration_; }
  std::size_t get_byte_count() const { return byte_count_; }

 private:
  /// These return false if the first pending item must wait.
  bool decide_audio(const GateTimeline& timeline, Duration decided_time, GateMode mode);
  bool decide_packet(const GateTimeline& timeline, Duration decided_time);
  bool decide_duration(const GateTimeline& timeline, Duration decided_time);

  Duration get_audio_open_time(const GateTimeline::Interval& interval, GateMode mode) const;
  GateItem pop_pending_item();
  void add_gap(TimeRange output_range);
  void add_ready_item(GateItem item);
  void subtract_size(const GateItem& item);

  std::deque<GateItem> pending_items_;
  std::deque<GateItem> ready_items_;
  Duration queued_duration_{};
  std::size_t byte_count_ = 0;
  Duration decided_position_ = -unlimited_time;
  ItemRetimer retimer_;
  Duration kept_audio_duration_{};
  bool has_output_ = false;
  bool has_eos_ = false;  ///< whether EOS has been made ready
  /// The time of the key frame from which every frame has been kept. Null after a dropped frame.
  std::optional<Duration> key_frame_time_;
};

}  // namespace earmark::gst
