// Dates the audio of a live stream from the times at which it arrives.
#pragma once

#include <deque>
#include <optional>

#include "base/units.hpp"

namespace earmark {

/// Estimates the offset from a position, which is the duration of the audio so far, to Unix time.
///
/// A block's lag is its arrival time minus its end position. A network can only delay a block, so
/// the offset is the lowest recent lag. The offset is unknown during a server's initial burst,
/// while the lag is still falling. It is unknown again after a late block, until either the stream
/// catches up, or the lag settles at a higher value because audio was lost.
class ArrivalClock {
 public:
  /// No server's burst is longer.
  static constexpr std::chrono::seconds max_burst_duration{120};

  /// The variation of the lag that is normal, such as that of a segmented stream.
  void set_jitter(Duration jitter) { jitter_ = jitter; }
  /// Gives the date of the next block. From then on, arrival times are ignored. A difference of up
  /// to `uncertainty` more than usual is not taken for lost audio.
  void set_date(Duration unix_time, Duration uncertainty = {});
  bool has_date() const { return has_date_; }

  /// Returns the block's start position. `timestamp_gap` is the time before the block that the
  /// stream's own timestamps skip.
  Duration add_block(Duration duration, Duration timestamp_gap, Duration arrival_unix_time);
  /// Accepts the present estimate, as at the end of the stream.
  void settle_offset();

  /// Null while it is unknown.
  std::optional<Duration> get_offset() const { return estimate_ ? std::nullopt : offset_; }
  /// Whether the offset has ever been known.
  bool has_settled() const { return offset_.has_value(); }
  /// When the server's initial burst ended, or 0 if no live audio has followed it.
  Duration get_burst_end_unix_time() const { return burst_end_time_; }
  /// Whether the audio arrives faster than any live stream's.
  bool is_faster_than_real_time() const { return lead_ > max_burst_duration; }

 private:
  /// The lowest lag since the offset became unknown.
  struct Estimate {
    Duration first_lag;
    Duration min_lag;
    Duration reference_lag;  ///< `min_lag` at its last significant fall
    Duration reference_time;
  };

  void update_estimate(Duration lag, Duration arrival_time);
  void track_drift(Duration lag, Duration arrival_time);
  void set_offset(Duration offset);
  bool is_late(Duration lag) const;

  Duration jitter_{};
  bool has_date_ = false;
  Duration position_{};
  Duration lead_{};  ///< by which the lag has fallen below the offset, or below its first value
  std::optional<Duration> offset_;
  Duration target_offset_{};  ///< `offset_` approaches it gradually, so that times never go back.
  std::optional<Estimate> estimate_;
  Duration burst_end_time_{};
  Duration window_min_lag_{};
  Duration window_end_time_{};
};

/// Holds a live stream's blocks until its ArrivalClock can date them.
template <typename Block>
class DatingQueue {
 public:
  struct DatedBlock {
    Block block;
    Duration unix_time;
  };

  ArrivalClock& get_clock() { return clock_; }
  const ArrivalClock& get_clock() const { return clock_; }

  /// `timestamp` is the block's in the stream, if it has one.
  void push_block(Block block, std::optional<Duration> timestamp, Duration duration,
                  Duration arrival_unix_time) {
    const Duration gap = timestamp && end_timestamp_ ? *timestamp - *end_timestamp_ : Duration{};
    end_timestamp_ = timestamp ? std::optional(*timestamp + duration) : std::nullopt;
    blocks_.emplace_back(std::move(block), clock_.add_block(duration, gap, arrival_unix_time));
  }

  /// Null if the queue is empty, or the offset is unknown.
  std::optional<DatedBlock> pop_block() {
    const std::optional<Duration> offset = clock_.get_offset();
    if (blocks_.empty() || !offset) return {};
    DatedBlock result{std::move(blocks_.front().first), blocks_.front().second + *offset};
    blocks_.pop_front();
    return result;
  }

 private:
  ArrivalClock clock_;
  std::optional<Duration> end_timestamp_;
  std::deque<std::pair<Block, Duration>> blocks_;  ///< each with its position
};

}  // namespace earmark
