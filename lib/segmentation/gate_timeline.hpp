// Decides which time intervals of a set of synchronised streams pass a gate.
#pragma once

#include <algorithm>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "base/units.hpp"

namespace earmark {

/// Stands for infinity, but can be added to a time without overflow.
constexpr Duration unlimited_time = Duration::max() / 4;

/// The times at which a video stream can be resumed.
struct KeyFrameIndex {
  std::deque<Duration> times = {};
  Duration end_time = -unlimited_time;  ///< of the frames so far
  double frame_rate_hz = 0;             ///< 0 if it is variable
  bool has_ended = false;
};

/// Converts the selected labels into intervals, and gives each an output time that directly follows
/// the previous interval. An interval is extended by the pre-roll and the post-roll, back to a key
/// frame of each video stream, and forward to a whole number of frames.
class GateTimeline {
 public:
  struct Interval {
    Duration start;
    Duration end;  ///< that of the last interval can change, but not to before get_decided_time()
    Duration output_start;

    Duration to_output_time(Duration time) const { return output_start + (time - start); }
  };

  /// The start or the final end of an interval.
  struct Change {
    bool is_open;
    Duration time;
    Duration output_time;
  };

  struct Margins {
    Duration pre_roll{};
    Duration post_roll{};
    /// An interval is not extended to a key frame that is further back than this.
    Duration max_key_frame_distance{};
  };

  void set_margins(const Margins& margins) { margins_ = margins; }
  /// Labels must be added in time order. The time between them is not selected.
  void add_label(Duration start, Duration end, bool is_selected);
  /// The last interval then ends with the labels, even within its post-roll.
  void finish_labels() { label_time_ = unlimited_time; }
  /// Makes update() decide up to `time`, without waiting for more labels or video.
  void force_decision(Duration time) { forced_time_ = std::max(forced_time_, time); }
  /// Makes the end of the last interval final, without waiting for more labels.
  void close_interval();
  /// Sets the output time of the first interval.
  void set_output_origin(Duration time) { output_origin_ = time; }
  /// Decides as much as the labels and `videos` allow, and removes the key frames that are past.
  void update(std::span<KeyFrameIndex* const> videos);

  /// No later label can select an earlier time than this.
  Duration get_label_time() const { return label_time_; }
  /// Whether each earlier time is in an interval is final.
  Duration get_decided_time() const;
  /// Returns the first interval that ends after `time`, or null. It may start after `time`.
  const Interval* find_interval(Duration time) const;
  /// A `time` between two intervals maps to the point at which they are joined.
  Duration to_output_time(Duration time) const;
  Duration get_output_end() const;
  /// Discards the intervals that end before `time`, except the last.
  void remove_intervals_before(Duration time);
  /// Returns the changes since the last call.
  std::vector<Change> pull_changes();

 private:
  struct Request {
    Duration start;
    Duration end;
  };

  Duration find_cut_time(Duration time, std::span<KeyFrameIndex* const> videos) const;
  bool try_add_interval(const Request& request, std::span<KeyFrameIndex* const> videos);
  void advance_decided_time(Duration time);

  Margins margins_;
  Duration output_origin_{};
  std::optional<Duration> first_label_start_;
  Duration label_time_ = -unlimited_time;
  Duration label_end_ = -unlimited_time;
  Duration forced_time_ = -unlimited_time;
  Duration decided_time_ = -unlimited_time;
  std::deque<Request> requests_;  ///< selected ranges with their margins, which wait for video
  std::deque<Interval> intervals_;
  bool is_open_ = false;  ///< whether the last interval can still grow
  std::vector<Change> changes_;
};

}  // namespace earmark
