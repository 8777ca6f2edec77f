// Dates the audio of a live stream from the times at which it arrives.
#include "engine/arrival_clock.hpp"

#include <algorithm>

#include "engine/timestamp_mapper.hpp"

namespace earmark {
namespace {

using namespace std::chrono_literals;

// A greater error is corrected by a jump, and a smaller one gradually.
constexpr Duration max_offset_error = 800ms;
// A burst has ended when the lag has fallen by less than `min_lag_fall` for `settling_duration`.
constexpr Duration min_lag_fall = 100ms;
constexpr Duration settling_duration = 1s;
constexpr Duration drift_window_duration = 10s;
// The offset changes by at most a block's duration divided by this.
constexpr int slew_divisor = 5;

}  // namespace

void ArrivalClock::set_date(Duration unix_time, Duration uncertainty) {
  target_offset_ = unix_time - position_;
  if (!has_date_ || !offset_ || abs(target_offset_ - *offset_) > max_offset_error + uncertainty)
    set_offset(target_offset_);
  has_date_ = true;
  lead_ = {};
}

Duration ArrivalClock::add_block(Duration duration, Duration timestamp_gap,
                                 Duration arrival_unix_time) {
  // Timestamps may jump for other reasons than lost audio, so the arrival must confirm a gap.
  if (offset_ && timestamp_gap > TimestampMapper::discontinuity_threshold) {
    const Duration delay = arrival_unix_time - (position_ + duration + *offset_);
    if (timestamp_gap <= delay + max_offset_error) position_ += timestamp_gap;
  }
  position_ += duration;
  if (!has_date_) {
    const Duration lag = arrival_unix_time - position_;
    if (estimate_ || is_late(lag)) update_estimate(lag, arrival_unix_time);
    if (!estimate_) track_drift(lag, arrival_unix_time);
    lead_ = (estimate_ ? estimate_->first_lag : offset_.value_or(lag)) - lag;
  }
  if (offset_ && !estimate_) {
    const Duration max_change = duration / slew_divisor;
    *offset_ += std::clamp(target_offset_ - *offset_, -max_change, max_change);
  }
  return position_ - duration;
}

bool ArrivalClock::is_late(Duration lag) const {
  return !offset_ || lag > *offset_ + max_offset_error + jitter_;
}

void ArrivalClock::update_estimate(Duration lag, Duration arrival_time) {
  if (!estimate_) estimate_ = {lag, lag, lag, arrival_time};
  estimate_->min_lag = std::min(estimate_->min_lag, lag);
  if (lag < estimate_->reference_lag - min_lag_fall) {
    estimate_->reference_lag = lag;
    estimate_->reference_time = arrival_time;
  }
  // A segmented stream pauses within its burst too, for each request.
  const Duration settling_time =
      estimate_->reference_time + std::max(settling_duration, jitter_ / 3);
  if (is_late(lag) && arrival_time < settling_time) return;
  if (!offset_) burst_end_time_ = estimate_->reference_time;
  settle_offset();
}

void ArrivalClock::settle_offset() {
  if (estimate_ && is_late(estimate_->min_lag)) set_offset(estimate_->min_lag);
  estimate_.reset();
}

void ArrivalClock::set_offset(Duration offset) {
  offset_ = target_offset_ = window_min_lag_ = offset;
  estimate_.reset();
}

// The target falls at once, and rises to the lowest lag of each window at its end.
void ArrivalClock::track_drift(Duration lag, Duration arrival_time) {
  if (arrival_time >= window_end_time_) {
    target_offset_ = window_min_lag_;
    window_min_lag_ = lag;
    window_end_time_ = arrival_time + drift_window_duration + 2 * jitter_;
  }
  window_min_lag_ = std::min(window_min_lag_, lag);
  target_offset_ = std::min(target_offset_, lag);
}

}  // namespace earmark
