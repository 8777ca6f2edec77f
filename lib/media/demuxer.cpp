// Opens an input's container, and reads the packets of one audio track.
#include "media/demuxer.hpp"

extern "C" {
#include <libavutil/avstring.h>
}

#include <fmt/ranges.h>
#include <gio/gio.h>

#include <algorithm>
#include <span>

#include "base/algorithms.hpp"
#include "base/glib_handles.hpp"
#include "media/container_size.hpp"
#include "media/ffmpeg_log.hpp"
#include "media/mp4_boxes.hpp"

namespace earmark::media {
namespace {

constexpr const char* referencing_formats = "hls,dash,concat,sdp,imf,vobsub,avisynth,vapoursynth";
constexpr const char* session_protocols = "rtsp,rtsps,rtp";
constexpr int max_consecutive_error_count = 1000;

std::string get_language(const AVStream& stream) {
  const AVDictionaryEntry* tag = av_dict_get(stream.metadata, "language", nullptr, 0);
  return tag != nullptr ? tag->value : "und";
}

bool is_image_or_text_format(const AVInputFormat& format) {
  return std::string_view(format.name).ends_with("_pipe") ||
         av_match_name(format.name, "image2,gif,apng,ico,fits,tty,bin,xbin,adf,idf") != 0;
}

/// The MIME type that the first bytes indicate.
std::string guess_content_type(const ByteSource& source) {
  const std::string bytes = source.read_bytes(0, 512);
  return GlibString(g_content_type_guess(nullptr, reinterpret_cast<const guchar*>(bytes.data()),
                                         bytes.size(), nullptr))
      .get();
}

bool is_archive_or_program(const std::string& content_type) {
  constexpr std::array subtypes{"zip",
                                "gzip",
                                "x-tar",
                                "x-7z-compressed",
                                "vnd.rar",
                                "x-xz",
                                "pdf",
                                "x-ole-storage",
                                "x-executable",
                                "x-sharedlib",
                                "x-ms-dos-executable"};
  return std::ranges::any_of(subtypes, [&](const std::string& subtype) {
    return g_content_type_is_a(content_type.c_str(), ("application/" + subtype).c_str());
  });
}

/// libavformat gives big-endian WAV the little-endian codecs.
void fix_rifx_codec(AVCodecParameters& parameters) {
  std::string name = avcodec_get_name(parameters.codec_id);
  if (!name.starts_with("pcm_") || !name.ends_with("le")) return;
  name.replace(name.size() - 2, 1, "b");
  if (const auto* codec = avcodec_descriptor_get_by_name(name.c_str()))
    parameters.codec_id = codec->id;
}

/// For a playlist's segments, to which the demuxer does not pass on the network options.
int open_nested_url(AVFormatContext* context, AVIOContext** bytes, const char* url, int flags,
                    AVDictionary** options) {
  Dictionary network_options;
  if (options != nullptr) av_dict_copy(network_options.get_address(), *options, 0);
  set_network_options(network_options);
  return avio_open2(bytes, url, flags, &context->interrupt_callback, network_options.get_address());
}

Dictionary make_demuxer_options(const Location& location, const AVInputFormat* format,
                                const std::optional<RawFormat>& raw_format) {
  Dictionary options{{"protocol_whitelist", "none"}};
  if (location.is_url()) set_network_options(options);
  const std::string_view name = format != nullptr ? format->name : "";
  if (!location.is_url()) options.set_entry("format_whitelist", std::string(name));
  if (raw_format) {
    options.set_entry("sample_rate", std::to_string(raw_format->rate_hz));
    options.set_entry("ch_layout", fmt::format("{}C", raw_format->channel_count));
  } else if (name == "wav" && location.is_regular_file()) {
    options.set_entry("max_size", "32768");  // Large packets are faster.
  } else if (name == "wav") {
    options.set_entry("max_probe_packets", "1");  // Probing for DTS would delay a stream.
  } else if (name == "aac") {
    options.set_entry("fflags", "+noparse+nofillin");  // The parser loses packets' byte offsets.
  } else if (name == "avi" && location.is_regular_file()) {
    options.set_entry("fflags", "+sortdts");  // By its index, corrupt chunks do not shift times.
  } else if (format == nullptr) {
    options.set_entry("timeout", std::to_string(network_timeout.count()));  // RTSP's own option
  }
  return options;
}

}  // namespace

Demuxer::Demuxer(Location location, ReadOptions options)
    : location_(std::move(location)), options_(std::move(options)) {
  capture_ffmpeg_log();
  reset_ffmpeg_log();
  const std::string scheme = location_.get_target().substr(0, location_.get_target().find(':'));
  if (!location_.is_url() || !av_match_name(scheme.c_str(), session_protocols)) {
    source_ = std::make_unique<ByteSource>(location_, options_);
    format_ = probe_format();
  }
  open_container(format_ == av_find_input_format("wav") && has_understated_wav_size(*source_));
  if (has_format("wav") && source_->read_bytes(0, 4) == "RIFX")
    fix_rifx_codec(*context_->streams[0]->codecpar);
  unknown_codec_ids_ = take_ffmpeg_log().unknown_codec_ids;
  // If this fails, a track's format is still known once its first packet is decoded.
  avformat_find_stream_info(context_.get(), nullptr);
  select_track();
}

const AVInputFormat* Demuxer::probe_format() {
  if (options_.raw_format) return av_find_input_format(options_.raw_format->encoding.c_str());
  const AVInputFormat* format = nullptr;
  probe_score_ = av_probe_input_buffer2(source_->get_context(), &format,
                                        location_.get_target().c_str(), nullptr, 0, 0);
  if (probe_score_ == AVERROR_INVALIDDATA) throw NotMediaError();
  check_status(probe_score_);
  if (is_image_or_text_format(*format)) throw NotMediaError();
  if (!location_.is_url() && av_match_name(format->name, referencing_formats))
    throw NotMediaError("is a playlist or a script, and the inputs that it names are not opened");
  source_->save_probed_bytes();
  // These probes have only the extension, or search for frames, which an archive may hold.
  const bool is_weak_probe = probe_score_ <= AVPROBE_SCORE_EXTENSION ||
                             av_match_name(format->name, "mp3,aac,ac3,mpeg,mpegts,ipmovie");
  if (is_weak_probe && is_archive_or_program(guess_content_type(*source_))) throw NotMediaError();
  return format;
}

// With `ignores_length`, the demuxer may not seek while it opens the input: WAV's would search all
// the remaining audio for chunks, and Ogg's would read the last link's timestamps.
void Demuxer::open_container(bool ignores_length) {
  Dictionary options = make_demuxer_options(location_, format_, options_.raw_format);
  if (ignores_length) options.set_entry("ignore_length", "1");
  if (format_ == av_find_input_format("mp4") && has_large_unedited_tracks(*source_))
    options.set_entry("advanced_editlist", "0");
  AVFormatContext* context = check_allocation(avformat_alloc_context());
  context->pb = source_ ? source_->get_context() : nullptr;
  context->interrupt_callback = make_interrupt_callback(options_);
  if (location_.is_url()) context->io_open = open_nested_url;
  const int seekable = ignores_length ? std::exchange(source_->get_context()->seekable, 0) : 0;
  const int status =
      avformat_open_input(&context, location_.get_target().c_str(), format_, options.get_address());
  if (ignores_length) source_->get_context()->seekable = seekable;
  if (status >= 0) {
    track_ = nullptr;
    return context_.reset(context);
  }
  if (!source_) throw Error("cannot open the URL: {}", describe_status(status));
  if (is_truncated()) throw Error("the file is truncated before its audio or its index");
  throw_if_seeking_is_needed();
  check_status(source_->get_context()->error);
  if (probe_score_ <= AVPROBE_SCORE_EXTENSION) throw NotMediaError();
  throw Error("its header is corrupt or unsupported ({}): {}", format_->name,
              describe_status(status));
}

// libavformat fails at a link that has another codec or several streams. The link's first page,
// which has the beginning-of-stream flag, is then still in the buffer.
bool Demuxer::open_next_ogg_link() {
  if (!has_format("ogg")) return false;
  AVIOContext* bytes = context_->pb;
  const std::string_view consumed(reinterpret_cast<const char*>(bytes->buffer),
                                  bytes->buf_ptr - bytes->buffer);
  const std::size_t page_index = consumed.rfind(std::string_view("OggS\0\2", 6));
  const auto offset = avio_tell(bytes) - static_cast<std::int64_t>(consumed.size() - page_index);
  if (page_index == std::string_view::npos || offset <= last_packet_offset_) return false;
  last_packet_offset_ = avio_seek(bytes, offset, SEEK_SET);
  try {
    open_container(true);
  } catch (const Error&) {
    return false;  // The caller counts the link as corrupt data.
  }
  select_track();
  return is_reopened_ = true;
}

bool Demuxer::has_format(const char* names) const {
  return av_match_name(context_->iformat->name, names) != 0;
}

bool Demuxer::allows_timestamp_restarts() const {
  return (context_->iformat->flags & AVFMT_TS_DISCONT) != 0 || has_format("hls,flv");
}

// A slightly negative start is a codec's delay, which players do not show.
Duration Demuxer::get_start_timestamp() const {
  constexpr std::int64_t max_microseconds = std::int64_t{1} << 51U;
  const std::int64_t microseconds = context_->start_time;
  if (microseconds < -max_microseconds || microseconds > max_microseconds) return {};
  const std::chrono::microseconds start{microseconds};
  return start < Duration{} && start > -std::chrono::seconds{1} ? Duration{} : start;
}

std::optional<Duration> Demuxer::get_declared_duration() const {
  if (track_ == nullptr || track_->duration <= 0 ||
      context_->duration_estimation_method == AVFMT_DURATION_FROM_BITRATE ||
      !has_format("flac,mp3,wv,ape,tta,tak,mpc,mpc8,nistsphere,mxf,dsf"))
    return {};
  return Duration{av_rescale_q(track_->duration, track_->time_base, nanosecond_time_base)};
}

std::vector<const AVStream*> Demuxer::get_tracks() const {
  std::vector<const AVStream*> tracks;
  for (const AVStream* stream : std::span(context_->streams, context_->nb_streams)) {
    if (stream->codecpar->codec_type == AVMEDIA_TYPE_AUDIO) tracks.push_back(stream);
  }
  return tracks;
}

// A stream of unknown type is not discarded, since its packets may yet show that it is audio.
void Demuxer::select_track() {
  for (std::size_t number = 1; const AVStream* track : get_tracks()) {
    if (track_ == nullptr && options_.track.matches_track(number++, get_language(*track)))
      track_ = track;
  }
  for (AVStream* stream : std::span(context_->streams, context_->nb_streams)) {
    if (stream != track_ && stream->codecpar->codec_type != AVMEDIA_TYPE_UNKNOWN)
      stream->discard = AVDISCARD_ALL;
  }
}

std::size_t Demuxer::get_track_number() const {
  const auto tracks = get_tracks();
  return std::ranges::find(tracks, track_) - tracks.begin() + 1;
}

std::string Demuxer::get_codec_name() const {
  const AVCodecParameters& codec = *track_->codecpar;
  if (codec.codec_id != AV_CODEC_ID_NONE) return avcodec_get_name(codec.codec_id);
  const auto unknown_index = static_cast<std::size_t>(std::ranges::count_if(
      std::span(context_->streams, track_->index),
      [](const AVStream* stream) { return stream->codecpar->codec_id == AV_CODEC_ID_NONE; }));
  if (unknown_index < unknown_codec_ids_.size()) return unknown_codec_ids_[unknown_index];
  std::array<char, AV_FOURCC_MAX_STRING_SIZE> fourcc{};
  return codec.codec_tag > UINT16_MAX ? av_fourcc_make_string(fourcc.data(), codec.codec_tag)
                                      : fmt::format("{:#06x}", codec.codec_tag);
}

void Demuxer::throw_missing_track() const {
  const auto languages = transform_to<std::vector<std::string>>(
      get_tracks(), [](const AVStream* track) { return get_language(*track); });
  if (languages.empty()) {
    const bool has_video =
        av_find_best_stream(context_.get(), AVMEDIA_TYPE_VIDEO, -1, -1, nullptr, 0) >= 0;
    if (!has_video || is_format_uncertain() ||
        (source_ && guess_content_type(*source_).starts_with("image/")))
      throw NotMediaError();
    throw Error("has no audio track");
  }
  if (options_.track.language.empty())
    throw Error("there is no audio track {}: it has {}", options_.track.number, languages.size());
  throw Error("no audio track has the language {}: it has {}", options_.track.language,
              fmt::join(languages, ", "));
}

bool Demuxer::read_packet(AVPacket& packet) {
  for (int error_count = 0; error_count < max_consecutive_error_count;) {
    if (track_ == nullptr && (context_->ctx_flags & AVFMTCTX_NOHEADER) == 0 &&
        !allows_timestamp_restarts())
      return false;
    av_packet_unref(&packet);
    const int status = av_read_frame(context_.get(), &packet);
    if (status >= 0) {
      if (track_ == nullptr || packet.stream_index != track_->index) select_track();
      if (track_ == nullptr || packet.stream_index != track_->index) continue;
      av_packet_rescale_ts(&packet, track_->time_base, nanosecond_time_base);
      if (packet.pos > last_packet_offset_ && has_format("ogg") &&
          are_ogg_pages_missing(*source_, last_packet_offset_, packet.pos))
        ++read_error_count_;
      last_packet_offset_ = std::max(last_packet_offset_, packet.pos);
      return true;
    }
    if (was_cancelled()) return false;
    if (status == AVERROR(EAGAIN)) continue;
    io_status_ = classify_io_error(status);
    if (io_status_ < 0 || status == AVERROR_EOF ||
        (context_->pb != nullptr && context_->pb->error < 0))
      return false;
    if (open_next_ogg_link()) continue;
    ++read_error_count_;
    ++error_count;
  }
  return false;
}

/// Returns 0 if `status` is the end of the input, or is caused by its content.
int Demuxer::classify_io_error(int status) const {
  const AVIOContext* bytes = context_->pb;
  if (bytes == nullptr || has_format(referencing_formats))
    return status == AVERROR_EOF || status == AVERROR_INVALIDDATA ? 0 : status;
  const HttpState http = get_http_state();
  if (http.expects_more_chunks && bytes->eof_reached != 0)
    return bytes->error < 0 ? bytes->error : AVERROR(ECONNRESET);
  return http.has_ended_unsized_response ? 0 : bytes->error;
}

bool Demuxer::has_skipped_tag(const AVPacket& packet, std::int64_t previous_packet_end) {
  if (previous_packet_end < 0 || packet.pos == previous_packet_end || !has_format("aac"))
    return false;
  const std::string magic = source_->read_bytes(previous_packet_end, 3);
  // A stream's earlier bytes are gone, but a tag that has text updates the metadata.
  const int events = std::exchange(context_->event_flags, 0);
  return magic.empty() ? (events & AVFMT_EVENT_FLAG_METADATA_UPDATED) != 0
                       : magic == "ID3" || magic == "TAG" || magic == "APE";
}

bool Demuxer::seek_before(Duration timestamp) {
  if (track_ == nullptr || allows_timestamp_restarts() || context_->pb == nullptr ||
      context_->pb->seekable == 0)
    return false;
  // WAV seeks by its header's byte rate, which writers of ADPCM get wrong.
  if (has_format("wav,w64") && !has_codec_prefix("pcm_")) return false;
  return av_seek_frame(context_.get(), track_->index,
                       av_rescale_q(timestamp.count(), nanosecond_time_base, track_->time_base),
                       AVSEEK_FLAG_BACKWARD) >= 0;
}

bool Demuxer::is_truncated() const {
  return source_ && !options_.raw_format && is_container_truncated(*source_);
}

bool Demuxer::has_stopped_before_end() const {
  return source_ && source_->get_context()->eof_reached == 0;
}

bool Demuxer::has_zero_filled_tail() const {
  constexpr std::uint64_t min_tail_size = 1 << 15;
  // In the other containers, zeros may be silence or padding.
  const bool is_mp3 = track_ != nullptr && track_->codecpar->codec_id == AV_CODEC_ID_MP3;
  if (!source_ || !(is_mp3 || has_format("mp3,aac,loas,ac3,eac3,flac,ogg,mpegts,mpeg,asf,avi,flv")))
    return false;
  // An MP3 file's Xing header, which gives it a start time, and Ogg's last page show a whole file.
  if (has_format("mp3") && context_->start_time > 0) return false;
  if (has_format("ogg") && is_last_ogg_page(*source_, last_packet_offset_)) return false;
  const std::uint64_t size = source_->get_size().value_or(0);
  return size > min_tail_size && source_->read_bytes(size - min_tail_size, min_tail_size) ==
                                     std::string(min_tail_size, '\0');
}

bool Demuxer::has_unread_wav_data() const {
  return has_format("wav") && !location_.is_regular_file() && exceeds_riff_size(*source_);
}

void Demuxer::throw_if_seeking_is_needed() const {
  if (format_ != nullptr && source_->get_context()->seekable == 0 &&
      (std::string_view(format_->name).starts_with("mov,") ||
       av_match_name(format_->name, "caf,wtv"))) {
    throw Error(
        "its index follows its audio, so it needs seeking, which a pipe or a server without "
        "range requests does not allow");
  }
}

}  // namespace earmark::media
