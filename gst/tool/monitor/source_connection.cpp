// One connection to a live source: a pipeline that decodes it, and dates its audio.
#include "tool/monitor/source_connection.hpp"

#include "base/text.hpp"
#include "common/pad_helpers.hpp"
#include "formats/date_format.hpp"

namespace earmark::tool {
namespace {

using namespace std::chrono_literals;
using gst::adopt_ref;

constexpr Duration poll_interval = 200ms;
// RTSP tries UDP for 5 s before TCP, and an RTP or SRT receiver waits for its sender.
constexpr Duration min_connection_timeout = 15s;
// A burst's end is known only to within this time.
constexpr Duration burst_end_margin = 250ms;
// A longer wait for a connection's first audio continues the previous connection's stall.
constexpr Duration max_response_time = 1500ms;
constexpr Duration min_delivery_pause = 400ms;
constexpr Duration max_parser_delay = 2s;
constexpr const char* stall_reason = "no audio arrives";

/// Other streams are not decoded. The low connection speed selects HLS's smallest variant.
std::string make_pipeline_description(const StreamConfig& config) {
  return fmt::format(
      "{} name=earmark-decoder caps=audio/x-raw expose-all-streams=false connection-speed=1 "
      "fakesink name=earmark-sink sync=false enable-last-sample=false",
      config.is_uri ? "uridecodebin" : config.source + " ! decodebin");
}

/// The debug text is not used, since it may hold credentials.
std::string describe_error(GstMessage* message) {
  const auto error = parse_message_error(message);
  // A source posts only this generic error when it cannot connect or read.
  if (g_error_matches(error.get(), GST_STREAM_ERROR, GST_STREAM_ERROR_FAILED))
    return "the source cannot be reached or read";
  if (g_error_matches(error.get(), GST_CORE_ERROR, GST_CORE_ERROR_MISSING_PLUGIN))
    return "no installed plugin decodes it: it may be a web page or a station list, and not audio";
  return redact_source_text(error->message);
}

std::optional<std::string> get_tag_text(const GstTagList* tags, const char* name) {
  const char* text = nullptr;
  gst_tag_list_peek_string_index(tags, name, 0, &text);
  return text != nullptr ? std::optional(trim_whitespace(text)) : std::nullopt;
}

}  // namespace

SourceConnection::SourceConnection(const StreamConfig& config, StreamTracker& tracker,
                                   SourceHistory& history)
    : tracker_(tracker),
      history_(history),
      pipeline_(parse_pipeline(make_pipeline_description(config))) {
  const auto decoder = find_element(pipeline_, "earmark-decoder");
  if (config.is_uri) {
    const GlibString protocol(gst_uri_get_protocol(config.source.c_str()));
    if (!protocol || !gst_uri_protocol_is_supported(GST_URI_SRC, protocol.get()))
      throw Error("no GStreamer plugin reads this kind of URL");
    g_object_set(decoder.get(), "uri", config.source.c_str(), nullptr);
  }
  sink_ = find_element(pipeline_, "earmark-sink");
  sink_pad_.reset(gst_element_get_static_pad(sink_.get(), "sink"));
  const auto on_element_added = +[](GstBin*, GstBin*, GstElement* element, SourceConnection* self) {
    self->programme_dates_.watch_element(element);
    // souphttpsrc would otherwise retry by itself, and hide the outage.
    if (has_type_name(element, "GstSoupHTTPSrc"))
      g_object_set(element, "retries", 0, "timeout", 0U, nullptr);
  };
  g_signal_connect(pipeline_.get(), "deep-element-added", G_CALLBACK(on_element_added), this);
  const auto on_pad_added =
      +[](GstElement*, GstPad* pad, SourceConnection* self) { self->link_decoded_pad(pad); };
  g_signal_connect(decoder.get(), "pad-added", G_CALLBACK(on_pad_added), this);
  add_data_probe(sink_pad_.get(), *this);
  set_message_handler(pipeline_, *this);
}

bool SourceConnection::run_until_failure(const std::stop_token& stop_token) {
  const std::optional<std::string> failure = wait_for_failure(stop_token);
  run_unless_failed([&] {
    ArrivalClock& clock = queue_.get_clock();
    const bool may_be_stale = !clock.has_settled() && (is_segmented_ || failure == stall_reason);
    if (may_be_stale || clock.is_faster_than_real_time()) return;
    clock.settle_offset();
    flush_queue();
  });
  const std::scoped_lock lock(mutex_);
  failure_ = failure.value_or("");
  if (failure) tracker_.report_offline(*failure);
  return has_live_audio_;
}

std::optional<std::string> SourceConnection::wait_for_failure(const std::stop_token& stop_token) {
  history_.has_stalled = false;
  history_.was_unreachable = true;
  const bool has_started =
      gst_element_set_state(pipeline_.get(), GST_STATE_PLAYING) != GST_STATE_CHANGE_FAILURE;
  while (!stop_token.stop_requested()) {
    if (const auto message = adopt_ref(gst_bus_timed_pop(GST_ELEMENT_BUS(pipeline_.get()),
                                                         gst::to_clock_time(poll_interval)))) {
      return GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_EOS ? "the stream ended"
                                                                : describe_error(message.get());
    }
    if (!has_started) return "the source cannot be started";
    if (auto failure = check_input()) return failure;
  }
  return {};
}

std::optional<std::string> SourceConnection::check_input() {
  const std::scoped_lock lock(mutex_);
  if (failure_) return failure_;
  ArrivalClock& clock = queue_.get_clock();
  if (clock.is_faster_than_real_time()) return "the audio arrives faster than real time";
  // Without dates, only its URI shows that a segment was already received before an outage.
  if (segment_count_ > 0 && history_.last_segment_uri == initial_history_.last_segment_uri &&
      !clock.has_settled())
    queue_ = {};
  const Duration idle_duration = std::chrono::steady_clock::now() - last_arrival_time_;
  const Duration timeout = tracker_.get_stall_timeout() + get_segment_duration() * 3 / 2;
  if (idle_duration < timeout) return {};
  history_.has_stalled = true;
  if (received_duration_ > 0s || idle_duration >= min_connection_timeout) return stall_reason;
  tracker_.report_offline(stall_reason);
  return {};
}

void SourceConnection::count_segment(const GstStructure* statistics) {
  is_segmented_ = true;
  const char* uri = gst_structure_get_string(statistics, "uri");
  if (uri == nullptr || !gst_structure_has_field(statistics, "fragment-size")) return;
  const std::scoped_lock lock(mutex_);
  ++segment_count_;
  history_.last_segment_uri = uri;
}

Duration SourceConnection::get_segment_duration() const {
  return segment_count_ > 0 ? received_duration_ / static_cast<std::int64_t>(segment_count_) : 0s;
}

// After a change of codec, or in chained Ogg, the decoder replaces its pads.
void SourceConnection::link_decoded_pad(GstPad* pad) {
  if (!gst_pad_is_linked(sink_pad_.get())) gst_pad_link(pad, sink_pad_.get());
}

void SourceConnection::handle_buffer(GstBuffer* buffer) {
  if (!std::exchange(has_first_buffer_, true)) prepare_first_buffer();
  run_unless_failed([&] { queue_buffer(buffer); });
}

void SourceConnection::handle_event(GstEvent* event) {
  run_unless_failed([&] {
    if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS) {
      caps_.reset(gst_caps_ref(gst::parse_event_caps(event)));
      reader_.emplace(caps_.get());
    } else if (const GstTagList* tags = gst::get_event_tags(event)) {
      handle_tags(tags);
    }
  });
}

bool SourceConnection::handle_message(GstMessage* message) {
  if (gst_message_has_name(message, "adaptive-streaming-statistics"))
    count_segment(gst_message_get_structure(message));
  return GST_MESSAGE_TYPE(message) == GST_MESSAGE_ERROR ||
         GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS;
}

void SourceConnection::run_unless_failed(const std::function<void()>& function) {
  const std::scoped_lock lock(mutex_);
  try {
    if (!failure_) function();
  } catch (const std::exception& error) {
    failure_ = error.what();
  }
}

// A file or a generator would otherwise be read at full speed.
void SourceConnection::prepare_first_buffer() {
  gint64 duration = 0;
  is_playlist_finished_ =
      is_segmented_ && gst_pad_peer_query_duration(sink_pad_.get(), GST_FORMAT_TIME, &duration) &&
      duration > 0;
  if (!is_segmented_ && gst::is_peer_seekable(sink_pad_.get(), GST_FORMAT_TIME))
    g_object_set(sink_.get(), "sync", TRUE, nullptr);
}

void SourceConnection::handle_tags(const GstTagList* tags) {
  if (const auto title = get_tag_text(tags, GST_TAG_TITLE)) {
    const auto artist = get_tag_text(tags, GST_TAG_ARTIST);
    pending_title_ = artist ? *artist + " - " + *title : *title;
  }
  programme_dates_.handle_decoded_tags(tags);
}

void SourceConnection::queue_buffer(GstBuffer* buffer) {
  if (!reader_ || queue_.get_clock().is_faster_than_real_time()) return;
  const Duration duration = reader_->frames_to_duration(reader_->count_frames(buffer));
  if (duration == 0s) return;
  const auto timestamp = gst::to_optional_duration(GST_BUFFER_PTS(buffer));
  if (const auto date = programme_dates_.pull_date(timestamp))
    queue_.get_clock().set_date(date->unix_time, date->timestamp ? 0s : max_parser_delay);
  const auto now = std::chrono::steady_clock::now();
  const Duration pause = now - std::exchange(last_arrival_time_, now);
  if (received_duration_ == 0s) {
    has_waited_for_audio_ = initial_history_.has_stalled && pause > max_response_time;
  } else if (pause > min_delivery_pause) {
    is_in_first_delivery_ = false;
  }
  history_.was_unreachable = false;
  // An encoder that exits leaves its last segments. They are logged only once, and by their dates.
  if (is_playlist_finished_ && (initial_history_.end_unix_time || !queue_.get_clock().has_date()))
    throw Error("the playlist has ended");
  received_duration_ += duration;
  queue_.get_clock().set_jitter(get_segment_duration() * 3 / 2);
  // The copy lets a source with a small buffer pool continue while its audio is queued.
  queue_.push_block(
      {adopt_ref(buffer->pool != nullptr ? gst_buffer_copy_deep(buffer) : gst_buffer_copy(buffer)),
       adopt_ref(gst_caps_ref(caps_.get())), duration, std::exchange(pending_title_, std::nullopt),
       is_in_first_delivery_},
      timestamp, duration, get_unix_time());
  flush_queue();
}

// What a server has kept during an outage did not reach its listeners then. And after a stall of
// its encoder, an Icecast server's burst is old.
bool SourceConnection::is_backlog(const AudioChunk& chunk, Duration unix_time) const {
  const bool follows_outage = initial_history_.was_unreachable || has_waited_for_audio_;
  if (is_segmented_) {
    const std::optional<Duration>& previous_end_time = initial_history_.end_unix_time;
    if (!previous_end_time) return false;
    // A parser holds the end of the last segment before a stall, until the next one arrives.
    const bool is_held_audio =
        initial_history_.has_stalled && abs(unix_time - *previous_end_time) < max_parser_delay;
    return is_held_audio || (follows_outage && chunk.is_in_first_delivery);
  }
  return (follows_outage || initial_history_.has_stalled) &&
         unix_time < queue_.get_clock().get_burst_end_unix_time() + burst_end_margin;
}

void SourceConnection::flush_queue() {
  while (auto dated = queue_.pop_block()) {
    if (is_backlog(dated->block, dated->unix_time)) {
      tracker_.skip_audio(std::move(dated->block));
    } else if (tracker_.push_audio(std::move(dated->block), dated->unix_time)) {
      has_live_audio_ = true;
      history_.end_unix_time = dated->unix_time;
      history_.has_stalled = false;
    }
  }
}

}  // namespace earmark::tool
