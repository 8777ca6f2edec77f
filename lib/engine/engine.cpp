// The base of the engines, which analyse one stream for the elements and for the commands.
#include "engine/engine.hpp"

namespace earmark {
namespace {

// Input is analysed in chunks, so that memory does not grow with the size of a block. A chunk of
// several clips lets a network multiply them in one batch.
constexpr std::size_t max_chunk_frame_count = 16384;
constexpr std::size_t max_chunk_row_count = 64;

template <typename T, typename Callback>
void for_each_chunk(std::span<T> values, std::size_t chunk_size, const Callback& callback) {
  for (std::size_t offset = 0; offset < values.size(); offset += chunk_size)
    callback(values.subspan(offset, std::min(chunk_size, values.size() - offset)));
}

// Decoders, which are the source of planar samples, bound the size of their frames.
template <typename Callback>
void for_each_chunk(const PlanarSamples& samples, std::size_t /*chunk_size*/,
                    const Callback& callback) {
  callback(samples);
}

}  // namespace

std::size_t AudioBlock::count_frames() const {
  if (const auto* planar_samples = std::get_if<PlanarSamples>(&samples))
    return planar_samples->frame_count;
  const auto* float_samples = std::get_if<FloatSpan>(&samples);
  return (float_samples != nullptr ? float_samples->size() : std::get<0>(samples).size()) /
         format.channel_count;
}

void Engine::set_format(const AudioFormat& format) {
  drain_range();
  audio_format_ = format;
  feature_format_.kind = FeatureKind::audio;
  prepare_range();
}

void Engine::set_format(const FeatureFormat& format) {
  drain_range();
  feature_format_ = format;
  prepare_range();
}

void Engine::push_samples(const AudioBlock& block) {
  clear_results();
  if (state_ == State::drained || block.format != audio_format_) set_format(block.format);
  append_frames(block.count_frames(), block.start_time);
  const auto analyse_in_chunks = [&](const auto& samples) {
    for_each_chunk(samples, max_chunk_frame_count * audio_format_.channel_count,
                   [&](const auto& chunk) { analyse_samples(chunk); });
  };
  std::visit(analyse_in_chunks, block.samples);
}

void Engine::push_features(FloatSpan rows, std::optional<Duration> start_time,
                           std::optional<Duration> duration) {
  clear_results();
  const std::size_t row_count = rows.size() / feature_format_.row_format.column_count;
  append_frames(row_count, start_time);
  if (duration) {
    range_duration_ =
        std::min(range_duration_, to_position(range_frame_count_ - row_count) + *duration);
  }
  for_each_chunk(rows, max_chunk_row_count * feature_format_.row_format.column_count,
                 [&](FloatSpan chunk) { analyse_values(chunk); });
}

void Engine::drain() {
  clear_results();
  drain_range();
}

bool Engine::is_discontinuity(Duration timestamp) const {
  return state_ == State::running && timestamp_mapper_.is_discontinuity(range_duration_, timestamp);
}

Duration Engine::get_input_latency() const {
  return converter_ ? converter_->get_latency() : Duration{};
}

TimeRange Engine::to_timestamps(Duration start_position, Duration end_position) const {
  const Duration start = timestamp_mapper_.to_timestamp(std::min(start_position, range_duration_));
  const Duration end = timestamp_mapper_.to_timestamp(std::min(end_position, range_duration_));
  return {start, std::max(start, end)};
}

void Engine::analyse_samples(const SampleView& samples) {
  if (converter_) analyse_values(converter_->push(samples));
}

std::size_t Engine::to_frame_index(Duration position) const {
  std::size_t frame_count = has_audio_input() ? audio_format_.count_frames(position)
                                              : position / feature_format_.row_format.hop;
  if (to_position(frame_count) < position) ++frame_count;
  return earlier_frame_count_ + std::min(frame_count, range_frame_count_);
}

void Engine::prepare_range() {
  converter_.reset();
  if (has_audio_input()) converter_.emplace(audio_format_, rate_hz_, channel_number_);
  start_range();
  state_ = State::prepared;
}

void Engine::drain_range() {
  if (std::exchange(state_, State::drained) != State::running) return;
  if (converter_) analyse_values(converter_->drain());
  finish_range();
}

void Engine::append_frames(std::size_t frame_count, std::optional<Duration> start_time) {
  if (start_time && is_discontinuity(*start_time)) drain_range();
  if (state_ == State::drained) prepare_range();
  if (std::exchange(state_, State::running) == State::prepared) {
    range_start_time_ = start_time.value_or(get_end_time());
    timestamp_mapper_ = TimestampMapper(range_start_time_);
    earlier_frame_count_ += std::exchange(range_frame_count_, 0);
  } else if (start_time) {
    timestamp_mapper_.resync(to_position(range_frame_count_), *start_time);
  }
  range_frame_count_ += frame_count;
  range_duration_ = to_position(range_frame_count_);
}

Duration Engine::to_position(std::size_t frame_count) const {
  return has_audio_input() ? audio_format_.to_duration(frame_count)
                           : hops_to_duration(frame_count, feature_format_.row_format.hop);
}

}  // namespace earmark
