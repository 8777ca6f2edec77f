// Encodes and muxes interleaved samples as a WAV or FLAC file.
#include "media/audio_encoder.hpp"

#include <cstring>

#include "base/algorithms.hpp"
#include "media/audio_frame.hpp"

namespace earmark::media {
namespace {

constexpr int pcm_frame_size = 4096;
constexpr int max_flac_channel_count = 8;

}  // namespace

AudioEncoder::AudioEncoder(const std::filesystem::path& path, AVCodecID codec_id,
                           AVSampleFormat sample_format, const AVFrame& first_frame) {
  const bool is_flac = codec_id == AV_CODEC_ID_FLAC;
  if (is_flac && first_frame.ch_layout.nb_channels > max_flac_channel_count) {
    throw Error("the audio has {} channels, but FLAC holds at most {}",
                first_frame.ch_layout.nb_channels, max_flac_channel_count);
  }
  const AVCodec* codec = avcodec_find_encoder(codec_id);
  encoder_ = adopt_allocation(avcodec_alloc_context3(codec));
  encoder_->sample_fmt = sample_format;
  encoder_->sample_rate = first_frame.sample_rate;
  encoder_->time_base = {1, first_frame.sample_rate};
  encoder_->flags |= AV_CODEC_FLAG_BITEXACT;
  if (is_flac && sample_format == AV_SAMPLE_FMT_S32) encoder_->bits_per_raw_sample = 24;
  check_status(av_channel_layout_copy(&encoder_->ch_layout, &first_frame.ch_layout));
  check_status(avcodec_open2(encoder_.get(), codec, nullptr));

  AVFormatContext* muxer = nullptr;
  check_status(avformat_alloc_output_context2(&muxer, nullptr, is_flac ? "flac" : "wav", nullptr));
  muxer_.reset(muxer);
  muxer->flags |= AVFMT_FLAG_BITEXACT;
  AVStream* stream = check_allocation(avformat_new_stream(muxer, nullptr));
  stream->time_base = encoder_->time_base;
  check_status(avcodec_parameters_from_context(stream->codecpar, encoder_.get()));
  check_status(avio_open(&muxer->pb, ("file:" + path.string()).c_str(), AVIO_FLAG_WRITE));
  Dictionary options{{"rf64", "auto"}};
  check_status(avformat_write_header(muxer, options.get_address()));
}

std::size_t AudioEncoder::get_bytes_per_sample() const {
  return av_get_bytes_per_sample(encoder_->sample_fmt) * encoder_->ch_layout.nb_channels;
}

void AudioEncoder::write_bytes(std::span<const std::byte> bytes) {
  const std::ptrdiff_t frame_byte_count =
      get_bytes_per_sample() * (encoder_->frame_size > 0 ? encoder_->frame_size : pcm_frame_size);
  append_values(pending_bytes_, bytes);
  auto next_frame = pending_bytes_.begin();
  for (; pending_bytes_.end() - next_frame >= frame_byte_count; next_frame += frame_byte_count)
    encode_bytes({next_frame, next_frame + frame_byte_count});
  pending_bytes_.erase(pending_bytes_.begin(), next_frame);
}

void AudioEncoder::finish_file() {
  if (!pending_bytes_.empty()) encode_bytes(pending_bytes_);
  encode_frame(nullptr);
  check_status(av_write_trailer(muxer_.get()));
  check_status(avio_closep(&muxer_->pb));
}

void AudioEncoder::encode_bytes(std::span<const std::byte> bytes) {
  const auto frame = allocate_frame(encoder_->sample_fmt, encoder_->ch_layout,
                                    encoder_->sample_rate, bytes.size() / get_bytes_per_sample());
  std::memcpy(frame->data[0], bytes.data(), bytes.size());
  frame->pts = sample_count_;
  sample_count_ += frame->nb_samples;
  encode_frame(frame.get());
}

void AudioEncoder::encode_frame(const AVFrame* frame) {
  check_status(avcodec_send_frame(encoder_.get(), frame));
  for (;;) {
    const int status = avcodec_receive_packet(encoder_.get(), packet_.get());
    if (status == AVERROR(EAGAIN) || status == AVERROR_EOF) return;
    check_status(status);
    av_packet_rescale_ts(packet_.get(), encoder_->time_base, muxer_->streams[0]->time_base);
    check_status(av_write_frame(muxer_.get(), packet_.get()));
  }
}

}  // namespace earmark::media
