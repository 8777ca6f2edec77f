// Connects a filter on interleaved floats to an element whose audio has any format.
#include "common/filter_adapter.hpp"

#include "common/audio_level_tracker.hpp"
#include "common/labelled_stream.hpp"
#include "dsp/simd.hpp"

namespace earmark::gst {
namespace {

/// Passes all channels to its sink as finite floats, at the input's rate and scale.
class InterleavedEngine : public SampleEngine {
 public:
  /// Selecting channel 1 avoids setting up a downmix, which this engine does not use.
  InterleavedEngine(std::size_t rate_hz, Sink sink) : SampleEngine(rate_hz, 1, std::move(sink)) {}

 private:
  void analyse_samples(const SampleView& samples) override {
    if (const auto* float_samples = std::get_if<FloatSpan>(&samples)) {
      float_samples_.resize(float_samples->size());
      simd::to_float(*float_samples, max_sample_magnitude, float_samples_);
    } else {
      const auto integer_samples = std::get<std::span<const std::int16_t>>(samples);
      float_samples_.resize(integer_samples.size());
      simd::to_float(integer_samples, float_samples_);
    }
    analyse_values(float_samples_);
  }

  AlignedFloatVector float_samples_;
};

/// Returns the label and the voice flag.
std::pair<std::string_view, bool> read_annotations(GstBuffer* buffer) {
  const GstAudioLevelMeta* level_meta = gst_buffer_get_audio_level_meta(buffer);
  return {get_label_name(get_label_meta(buffer)),
          level_meta != nullptr && level_meta->voice_activity};
}

}  // namespace

void FilterAdapter::start_range(SampleEngine::Sink filter) {
  const BufferReader& reader = input_.get_reader();
  engine_ =
      std::make_unique<InterleavedEngine>(reader.get_audio_format().rate_hz, std::move(filter));
  input_.set_engine(*engine_);
  output_converter_ = make_audio_converter(reader.get_float_info(), reader.get_audio_info());
  output_rows_ = RowBuffer(reader.get_audio_format().channel_count);
  pushed_frame_count_ = 0;
  inputs_.clear();
}

void FilterAdapter::reset() {
  inputs_.clear();
  output_.reset();
}

GstFlowReturn FilterAdapter::filter_buffer(GstPtr<GstBuffer> buffer) {
  release_limited_pool(buffer);
  const std::size_t end_frame_index =
      engine_->get_frame_count() + input_.get_reader().count_frames(buffer.get());
  input_.analyse_buffer(
      inputs_.emplace_back(InputBuffer{std::move(buffer), end_frame_index}).buffer.get());
  push_output_rows();
  return output_.get_flow_status();
}

void FilterAdapter::push_output_rows() {
  while (!output_rows_.is_empty()) {
    const auto find_input = [&](std::size_t frame_index) {
      return std::ranges::upper_bound(inputs_.begin(), inputs_.end() - 1, frame_index, {},
                                      &InputBuffer::end_frame_index);
    };
    inputs_.erase(inputs_.begin(), find_input(pushed_frame_count_));
    std::size_t frame_count = output_rows_.get_row_count();
    const auto change = std::ranges::adjacent_find(inputs_, [](const auto& a, const auto& b) {
      return read_annotations(a.buffer.get()) != read_annotations(b.buffer.get());
    });
    if (change != inputs_.end())
      frame_count = std::min(frame_count, change->end_frame_index - pushed_frame_count_);
    push_buffer(frame_count, find_input(pushed_frame_count_ + frame_count / 2)->buffer.get());
  }
}

void FilterAdapter::push_buffer(std::size_t frame_count, GstBuffer* meta_source) {
  const GstAudioInfo& info = input_.get_reader().get_audio_info();
  auto buffer = adopt_ref(gst_buffer_new_allocate(nullptr, frame_count * info.bpf, nullptr));
  copy_metas(meta_source, buffer.get());
  if (GstAudioLevelMeta* meta = gst_buffer_get_audio_level_meta(buffer.get())) {
    const FloatSpan samples = output_rows_.get_values().first(frame_count * info.channels);
    meta->level = to_audio_level(simd::dot(samples, samples) / static_cast<double>(samples.size()));
  }
  if (info.layout == GST_AUDIO_LAYOUT_NON_INTERLEAVED)
    gst_buffer_add_audio_meta(buffer.get(), &info, frame_count, nullptr);
  {
    const AudioBufferMap buffer_map(buffer.get(), info, GST_MAP_WRITE);
    gpointer float_samples = output_rows_.get_row(0).data();
    gst_audio_converter_samples(output_converter_.get(), GST_AUDIO_CONVERTER_FLAG_NONE,
                                &float_samples, frame_count,
                                const_cast<gpointer*>(buffer_map.get_planes().data()), frame_count);
  }
  if (pushed_frame_count_ == 0) GST_BUFFER_FLAG_SET(buffer.get(), GST_BUFFER_FLAG_DISCONT);
  const Duration start_position = get_output_position();
  pushed_frame_count_ += frame_count;
  input_.to_pts_range(start_position, get_output_position()).set_buffer_timestamps(buffer.get());
  output_rows_.remove_first_rows(frame_count);
  output_.push_buffer(std::move(buffer));
}

}  // namespace earmark::gst
