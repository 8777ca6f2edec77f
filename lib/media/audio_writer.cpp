// Writes decoded audio to a WAV or FLAC file, without clipping.
#include "media/audio_writer.hpp"

#include "dsp/simd.hpp"
#include "media/ffmpeg_log.hpp"

namespace earmark::media {
namespace {

constexpr std::size_t spool_chunk_size = 1 << 14;

std::pair<AVCodecID, AVSampleFormat> choose_encoding(AudioFileType type, int bit_depth,
                                                     bool is_float) {
  if (type == AudioFileType::flac)
    return {AV_CODEC_ID_FLAC, bit_depth <= 16 ? AV_SAMPLE_FMT_S16 : AV_SAMPLE_FMT_S32};
  if (bit_depth <= 16) return {AV_CODEC_ID_PCM_S16LE, AV_SAMPLE_FMT_S16};
  if (bit_depth <= 24) return {AV_CODEC_ID_PCM_S24LE, AV_SAMPLE_FMT_S32};
  if (!is_float) return {AV_CODEC_ID_PCM_S32LE, AV_SAMPLE_FMT_S32};
  if (bit_depth <= 32) return {AV_CODEC_ID_PCM_F32LE, AV_SAMPLE_FMT_FLT};
  return {AV_CODEC_ID_PCM_F64LE, AV_SAMPLE_FMT_DBL};
}

bool is_float_format(int format) {
  const AVSampleFormat packed = av_get_packed_sample_fmt(static_cast<AVSampleFormat>(format));
  return packed == AV_SAMPLE_FMT_FLT || packed == AV_SAMPLE_FMT_DBL;
}

/// `peak` becomes full scale.
template <typename Integer>
void encode_as_integers(FloatSpan samples, float peak, AudioEncoder& encoder) {
  constexpr double max = std::numeric_limits<Integer>::max();
  const double gain = (max + 1) / peak;
  std::vector<Integer> integers(samples.size());
  std::ranges::transform(samples, integers.begin(), [=](float sample) {
    return static_cast<Integer>(std::lrint(std::min(sample * gain, max)));
  });
  encoder.write_bytes(std::as_bytes(std::span(integers)));
}

}  // namespace

AudioWriter::AudioWriter(const std::filesystem::path& path, const std::filesystem::path& spool_path,
                         AudioFileType type, const AudioFrame& first_frame) {
  capture_ffmpeg_log();
  if (first_frame.get_format().channel_count > max_channel_count) {
    throw Error("the audio has {} channels, but the limit is {}",
                first_frame.get_format().channel_count, max_channel_count);
  }
  const bool is_float = is_float_format(first_frame.get_av_frame().format);
  const auto [codec_id, sample_format] =
      choose_encoding(type, first_frame.get_bit_depth(), is_float);
  encoder_ =
      std::make_unique<AudioEncoder>(path, codec_id, sample_format, first_frame.get_av_frame());
  const bool needs_peak = is_float && !is_float_format(sample_format);
  converted_format_ = needs_peak ? AV_SAMPLE_FMT_FLT : sample_format;
  if (!needs_peak) return;
  spool_.open(spool_path, std::ios::binary | std::ios::in | std::ios::out | std::ios::trunc);
  check_system_call(!spool_.fail());
  std::filesystem::remove(spool_path);
}

void AudioWriter::write_frame(const AudioFrame& frame) {
  if (frame.get_format() != converter_input_.first ||
      frame.get_av_frame().format != converter_input_.second)
    configure_converter(frame);
  convert_and_store(&frame.get_av_frame());
}

void AudioWriter::finish_file() {
  if (converter_) convert_and_store(nullptr);
  if (spool_.is_open()) encode_spool();
  encoder_->finish_file();
}

void AudioWriter::configure_converter(const AudioFrame& frame) {
  if (converter_) convert_and_store(nullptr);
  const AVFrame& input = frame.get_av_frame();
  const AVCodecContext& output = encoder_->get_context();
  SwrContext* converter = nullptr;
  // FFmpeg 5 does not declare the layouts const.
  check_status(swr_alloc_set_opts2(
      &converter, const_cast<AVChannelLayout*>(&output.ch_layout), converted_format_,
      output.sample_rate, const_cast<AVChannelLayout*>(&input.ch_layout),
      static_cast<AVSampleFormat>(input.format), input.sample_rate, 0, nullptr));
  converter_.reset(converter);
  check_status(swr_init(converter));
  converter_input_ = {frame.get_format(), input.format};
}

void AudioWriter::convert_and_store(const AVFrame* input) {
  const std::size_t bytes_per_sample =
      av_get_bytes_per_sample(converted_format_) * encoder_->get_context().ch_layout.nb_channels;
  const int input_count = input != nullptr ? input->nb_samples : 0;
  const int capacity = check_status(swr_get_out_samples(converter_.get(), input_count));
  converted_bytes_.resize(capacity * bytes_per_sample + AV_INPUT_BUFFER_PADDING_SIZE);
  auto* output = reinterpret_cast<std::uint8_t*>(converted_bytes_.data());
  const int output_count = check_status(swr_convert(
      converter_.get(), &output, capacity,
      input != nullptr ? const_cast<const std::uint8_t**>(input->extended_data) : nullptr,
      input_count));
  const auto bytes = std::span(converted_bytes_).first(output_count * bytes_per_sample);
  if (!spool_.is_open()) return encoder_->write_bytes(bytes);

  const std::span samples(reinterpret_cast<float*>(output), bytes.size() / sizeof(float));
  simd::to_float(samples, FloatNormaliser::max_input_magnitude, samples);
  peak_meter_.add_samples(samples);
  check_system_call(!spool_.write(reinterpret_cast<const char*>(output), std::ssize(bytes)).fail());
}

void AudioWriter::encode_spool() {
  check_system_call(spool_.flush() && spool_.seekg(0));
  const float peak = std::max(peak_meter_.get_peak(), 1.0F);
  AlignedFloatVector chunk(spool_chunk_size);
  const bool is_16_bit = encoder_->get_context().sample_fmt == AV_SAMPLE_FMT_S16;
  while (spool_) {
    spool_.read(reinterpret_cast<char*>(chunk.data()), std::ssize(chunk) * sizeof(float));
    const auto samples = std::span(chunk).first(spool_.gcount() / sizeof(float));
    simd::to_float(samples, peak, samples);
    (is_16_bit ? encode_as_integers<std::int16_t> : encode_as_integers<std::int32_t>)(samples, peak,
                                                                                      *encoder_);
  }
  check_system_call(!spool_.bad());
}

}  // namespace earmark::media
