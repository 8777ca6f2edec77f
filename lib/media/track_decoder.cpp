// Decodes a track's packets, and records the errors between them.
#include "media/track_decoder.hpp"

extern "C" {
#include <libavutil/avstring.h>
}

#include "base/algorithms.hpp"
#include "media/ffmpeg_log.hpp"

namespace earmark::media {
namespace {

// A greater timestamp, 73 years, is corrupt, and sums of such could overflow.
constexpr std::int64_t max_timestamp_ns = std::int64_t{1} << 61U;

// The first frames of a format may be shortened, or have the previous format's rate.
constexpr std::size_t min_decoded_frame_streak = 4;

bool is_lossless(const AVCodecContext& decoder) {
  return decoder.codec_descriptor != nullptr &&
         (decoder.codec_descriptor->props & AV_CODEC_PROP_LOSSLESS) != 0;
}

/// The bits of an MPEG audio or ADTS header that fix the frame's duration. 0 for other codecs.
std::uint32_t get_header_format(const AVPacket& packet, AVCodecID codec) {
  if (packet.size < 4 || packet.data[0] != 0xff) return 0;
  const std::uint32_t bits = packet.data[1] << 8U | packet.data[2];
  return bits & (codec == AV_CODEC_ID_AAC ? 0xfffcU : 0xfe0cU);
}

}  // namespace

TrackDecoder::TrackDecoder(Demuxer& demuxer)
    : demuxer_(demuxer), is_ogg_(demuxer.has_format("ogg")) {
  const bool is_mp3_in_wav = demuxer.has_format("wav") && demuxer.has_codec_prefix("mp");
  if (demuxer.has_format("mp3") || is_mp3_in_wav) monitor_.emplace(2881);  // Layer II at 8 kHz
  if (demuxer.has_format("ac3,eac3")) monitor_.emplace(4096);
  if (demuxer.has_format("aac,loas")) monitor_.emplace(8194);
}

bool TrackDecoder::is_pcm() const { return demuxer_.has_codec_prefix("pcm_"); }

bool TrackDecoder::decode_frames(std::deque<DecodedFrame>& queue) {
  while (frames_.empty() && !has_ended_) {
    has_ended_ = !demuxer_.read_packet(*packet_);
    errors_.lost_packet_count += demuxer_.take_read_error_count();
    const FfmpegLog log = take_ffmpeg_log();
    errors_.has_logged_error |= log.has_error;
    errors_.has_flagged_packet |= log.has_corrupt_packet;
    const bool is_new_link = demuxer_.take_reopened();
    // MPEG-PS and MPEG-TS may not know the codec before the first packet, and may change it.
    if (const AVStream* track = demuxer_.get_track();
        track != nullptr &&
        (!decoder_ || is_new_link || track->codecpar->codec_id != track_codec_id_)) {
      track_codec_id_ = track->codecpar->codec_id;
      open_decoder(*track->codecpar);
    }
    if (!has_ended_) process_packet();
    if (has_ended_ && decoder_) decode_packet(nullptr);
  }
  const bool has_frames = !frames_.empty();
  std::ranges::move(frames_, std::back_inserter(queue));
  frames_.clear();
  return has_frames;
}

void TrackDecoder::open_decoder(const AVCodecParameters& parameters) {
  if (decoder_) decode_packet(nullptr);
  const AVCodec* codec = avcodec_find_decoder(parameters.codec_id);
  if (codec == nullptr)
    throw Error("there is no decoder for the codec {}", demuxer_.get_codec_name());
  decoded_frame_streak_ = 0;
  decoder_ = adopt_allocation(avcodec_alloc_context3(codec));
  check_status(avcodec_parameters_to_context(decoder_.get(), &parameters));
  decoder_->pkt_timebase = nanosecond_time_base;
  // Other codecs' checksums are optional, and some encoders write wrong ones.
  if (av_match_name(codec->name, "flac,wavpack,tta,tak,ac3,eac3"))
    decoder_->err_recognition = AV_EF_CRCCHECK | AV_EF_EXPLODE;
  if (const int status = avcodec_open2(decoder_.get(), codec, nullptr); status < 0) {
    if (demuxer_.is_format_uncertain()) throw NotMediaError();
    throw Error("the {} decoder rejects the track's parameters: {}", demuxer_.get_codec_name(),
                describe_status(status));
  }
}

// libavformat 59 passes on the headers of a chained stream's later links as if they were audio.
bool TrackDecoder::handle_opus_header() {
  const std::string_view payload = get_payload(*packet_);
  if (!payload.starts_with("OpusHead") || payload.size() < 19)
    return payload.starts_with("OpusTags");
  AVCodecParameters parameters{};
  parameters.codec_type = AVMEDIA_TYPE_AUDIO;
  parameters.codec_id = AV_CODEC_ID_OPUS;
  parameters.extradata = packet_->data;
  parameters.extradata_size = packet_->size;
  av_channel_layout_default(&parameters.ch_layout, packet_->data[9]);
  open_decoder(parameters);
  return true;
}

void TrackDecoder::process_packet() {
  errors_.has_flagged_packet |= (packet_->flags & AV_PKT_FLAG_CORRUPT) != 0;
  // The MP3 decoder skips zeros, and reports nothing.
  errors_.has_flagged_packet |=
      track_codec_id_ == AV_CODEC_ID_MP3 && get_payload(*packet_).starts_with('\0');
  if (packet_->size == 0 && packet_->side_data_elems == 0) return;  // It would drain the decoder.
  if (is_ogg_ && handle_opus_header()) return;
  if (monitor_ && demuxer_.has_skipped_tag(*packet_, monitor_->get_last_packet_end()))
    monitor_->ignore_next_gap();
  if (monitor_ && monitor_->detect_tag(*packet_)) return;
  if (!is_skipping_ || !skip_packet()) {
    decode_packet(packet_.get());
    if (frames_.empty()) decoded_frame_streak_ = 0;  // It may have been a new link's header.
  }
  if (!monitor_ || frames_.empty()) return;
  const Duration duration = sum_values(frames_, &DecodedFrame::get_duration);
  const Duration lost_duration = monitor_->add_valid_packet(*packet_, duration);
  frames_.front().preceding_errors = {.lost_packet_count = lost_duration > Duration{} ? 1U : 0U,
                                      .lost_duration = lost_duration};
}

// A packet that may change the format is decoded.
bool TrackDecoder::skip_packet() {
  if (packet_->side_data_elems > 0 || decoded_frame_streak_ < min_decoded_frame_streak ||
      has_stale_time_base())
    return false;
  if (monitor_) {
    if (last_header_format_ == 0 ||
        last_header_format_ != get_header_format(*packet_, decoder_->codec_id))
      return false;
    add_frame({}, last_sample_count_, packet_->pts);
  } else {
    const Duration duration{packet_->duration};
    if (duration <= Duration{} || duration > std::chrono::seconds{1}) return false;
    add_frame({}, AudioFormat{last_rate_hz_}.count_frames(duration), packet_->pts);
  }
  return true;
}

void TrackDecoder::decode_packet(const AVPacket* packet) {
  int status = avcodec_send_packet(decoder_.get(), packet);
  while (status >= 0) {
    if (!spare_frame_) spare_frame_ = adopt_allocation(av_frame_alloc());
    status = avcodec_receive_frame(decoder_.get(), spare_frame_.get());
    const AVFrame& frame = *spare_frame_;
    if (status < 0 || frame.nb_samples <= 0 || frame.sample_rate <= 0) continue;
    last_sample_count_ = frame.nb_samples;
    last_rate_hz_ = frame.sample_rate;
    const std::uint32_t format =
        packet != nullptr ? get_header_format(*packet, decoder_->codec_id) : 0;
    decoded_frame_streak_ = format == last_header_format_ ? decoded_frame_streak_ + 1 : 0;
    last_header_format_ = format;
    const int bit_depth = get_bit_depth(frame);
    const std::int64_t pts = frame.pts;
    add_frame(AudioFrame(std::move(spare_frame_), bit_depth), last_sample_count_, pts);
  }
  // FFmpeg's AMR decoders reject the valid frames that mark a pause in transmission.
  if (status != AVERROR(EAGAIN) && status != AVERROR_EOF && !demuxer_.has_codec_prefix("amr_"))
    ++errors_.lost_packet_count;
  take_ffmpeg_log();  // Decoders also log errors that they recover from.
}

void TrackDecoder::add_frame(std::optional<AudioFrame> audio, std::size_t sample_count,
                             std::int64_t pts) {
  frames_.push_back({std::move(audio), sample_count, last_rate_hz_, to_timestamp(pts),
                     std::exchange(errors_, {})});
}

std::optional<Duration> TrackDecoder::to_timestamp(std::int64_t pts) const {
  if (monitor_ || pts <= -max_timestamp_ns || pts >= max_timestamp_ns) return {};
  return has_stale_time_base() ? std::nullopt : std::optional(Duration{pts});
}

// If the rate changes in a chained stream, libavformat keeps the first link's time base.
bool TrackDecoder::has_stale_time_base() const {
  return is_ogg_ && std::cmp_not_equal(demuxer_.get_track()->time_base.den, last_rate_hz_);
}

int TrackDecoder::get_bit_depth(const AVFrame& frame) const {
  if (!is_lossless(*decoder_)) return 16;
  return decoder_->bits_per_raw_sample > 0
             ? decoder_->bits_per_raw_sample
             : 8 * av_get_bytes_per_sample(static_cast<AVSampleFormat>(frame.format));
}

}  // namespace earmark::media
