// A queue of samples for windowed processing, with padding at both ends of the stream.
#pragma once

#include <algorithm>
#include <vector>

#include "base/row_buffer.hpp"

namespace earmark {

/// Holds the samples that have not yet been discarded. The padding repeats the stream's first or
/// last sample, so that a DC offset causes no step there.
class PaddedSampleQueue {
 public:
  /// Position 0 is `padding_length` samples before the first sample of the stream.
  explicit PaddedSampleQueue(std::size_t padding_length) : padding_length_(padding_length) {}

  /// The number of samples appended, excluding padding.
  std::size_t get_received_count() const { return received_count_; }
  /// The position after the last sample held.
  std::size_t get_end_position() const { return start_position_ + buffered_count_; }
  FloatSpan get_samples(std::size_t position, std::size_t length) const {
    return FloatSpan(samples_).first(buffered_count_).subspan(position - start_position_, length);
  }

  void append(FloatSpan samples) {
    if (samples.empty()) return;
    if (received_count_ == 0) std::ranges::fill(allocate_samples(padding_length_), samples.front());
    // Unlike this, libstdc++'s ranges::copy does not become memmove for a span.
    std::copy_n(samples.data(), samples.size(), allocate_samples(samples.size()).data());
    received_count_ += samples.size();
    last_sample_ = samples.back();
  }

  void pad_to(std::size_t position) {
    if (position > get_end_position())
      std::ranges::fill(allocate_samples(position - get_end_position()), last_sample_);
  }

  /// Discards a multiple of 16 samples (a cache line), so that each position keeps its alignment.
  void discard_before(std::size_t position) {
    const std::size_t discard_count =
        (std::min(position, get_end_position()) - start_position_) / 16 * 16;
    std::shift_left(samples_.data(), samples_.data() + buffered_count_,
                    static_cast<std::ptrdiff_t>(discard_count));
    start_position_ += discard_count;
    buffered_count_ -= discard_count;
  }

 private:
  std::span<float> allocate_samples(std::size_t sample_count) {
    buffered_count_ += sample_count;
    if (buffered_count_ > samples_.size()) samples_.resize(buffered_count_);
    return std::span(samples_).subspan(buffered_count_ - sample_count, sample_count);
  }

  std::size_t padding_length_;
  std::size_t start_position_ = 0;
  std::size_t buffered_count_ = 0;
  std::size_t received_count_ = 0;
  float last_sample_ = 0;
  AlignedFloatVector samples_;
};

}  // namespace earmark
