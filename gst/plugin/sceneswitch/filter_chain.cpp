// Runs one sceneswitch programme, a chain of GStreamer filters, as a synchronous function.
#include "plugin/sceneswitch/filter_chain.hpp"

#include "common/buffer_map.hpp"
#include "common/pts_range.hpp"
#include "dsp/simd.hpp"
#include "plugin/sceneswitch/filter_properties.hpp"

namespace earmark::gst {
namespace {

FilterChain& get_filter_chain(GstPad* pad) {
  return *static_cast<FilterChain*>(gst_pad_get_element_private(pad));
}

bool has_single_static_pad_pair(GstElement* element) {
  for (GList* node = gst_element_get_pad_template_list(element); node != nullptr;
       node = node->next) {
    if (GST_PAD_TEMPLATE_PRESENCE(node->data) != GST_PAD_ALWAYS) return false;
  }
  return element->numsinkpads == 1 && element->numsrcpads == 1;
}

/// Returns an error message, or an empty string if every element in `bin` is a plain filter.
std::string validate_bin_children(GstElement* bin) {
  for (GList* node = GST_IS_BIN(bin) ? GST_BIN_CHILDREN(bin) : nullptr; node != nullptr;
       node = node->next) {
    GstElement* element = GST_ELEMENT(node->data);
    GstElementFactory* factory = gst_element_get_factory(element);
    const std::string name = factory != nullptr ? GST_OBJECT_NAME(factory) : "an element";
    if (name.find("queue") != std::string::npos)
      return name + " is a queue, but a programme runs in the streaming thread";
    if (GST_OBJECT_FLAG_IS_SET(element, GST_ELEMENT_FLAG_SOURCE)) return name + " is a source";
    if (GST_OBJECT_FLAG_IS_SET(element, GST_ELEMENT_FLAG_SINK)) return name + " is a sink";
    if (std::string error_message = validate_bin_children(element); !error_message.empty())
      return error_message;
    if (!has_single_static_pad_pair(element))
      return name + " must have exactly one static sink pad and one static source pad";
  }
  return "";
}

}  // namespace

// The converters do nothing unless a filter needs another format.
FilterChain::FilterChain(Programme programme) : programme_(std::move(programme)) {
  const std::string description = fmt::format(
      "audioconvert dithering=none ! audioresample ! {} ! audioconvert dithering=none ! "
      "audioresample",
      programme_.filter);
  try {
    validate_filter_properties(description);
  } catch (const Error& error) {
    throw_error(error.what());
  }
  GError* raw_error = nullptr;
  // On an error this returns a partial bin, whose validation may give a more specific message.
  GstElement* parsed_element =
      gst_parse_launch_full(description.c_str(), nullptr, GST_PARSE_FLAG_PLACE_IN_BIN, &raw_error);
  const auto error = adopt_ref(raw_error);
  if (parsed_element != nullptr) bin_.reset(GST_ELEMENT(gst_object_ref_sink(parsed_element)));
  if (const std::string error_message = bin_ ? validate_bin_children(bin_.get()) : "";
      !error_message.empty())
    throw_error(error_message);
  if (error || !bin_)
    throw_error(error ? error->message
                      : fmt::format("cannot parse filter {:?}", programme_.filter));
  gst_element_set_bus(bin_.get(), bus_.get());
  link_pads();
}

FilterChain::~FilterChain() {
  gst_element_set_state(bin_.get(), GST_STATE_NULL);
  gst_bus_set_flushing(bus_.get(), TRUE);
}

void FilterChain::link_pads() {
  const auto query_function = +[](GstPad* pad, GstObject* /*parent*/, GstQuery* query) -> gboolean {
    if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY) {
      gst_query_set_latency(query, TRUE, 0, GST_CLOCK_TIME_NONE);
      return TRUE;
    }
    GstCaps* caps = get_filter_chain(pad).caps_.get();
    if (GST_QUERY_TYPE(query) != GST_QUERY_CAPS || caps == nullptr)
      return gst_pad_query_default(pad, nullptr, query);
    GstCaps* filter = nullptr;
    gst_query_parse_caps(query, &filter);
    gst_query_set_caps_result(
        query, adopt_ref(gst_caps_intersect(caps, filter != nullptr ? filter : caps)).get());
    return TRUE;
  };
  const auto make_pad = [&](GstPadDirection direction) {
    auto pad = adopt_ref(GST_PAD(gst_object_ref_sink(gst_pad_new(nullptr, direction))));
    gst_pad_set_element_private(pad.get(), this);
    gst_pad_set_query_function(pad.get(), query_function);
    gst_pad_set_event_function(
        pad.get(), +[](GstPad*, GstObject*, GstEvent* event) -> gboolean {
          return adopt_ref(event) != nullptr;
        });
    gst_pad_set_active(pad.get(), TRUE);
    return pad;
  };
  src_pad_ = make_pad(GST_PAD_SRC);
  sink_pad_ = make_pad(GST_PAD_SINK);
  gst_pad_set_chain_function(
      sink_pad_.get(), +[](GstPad* pad, GstObject*, GstBuffer* buffer) {
        return get_filter_chain(pad).handle_output_buffer(adopt_ref(buffer).get());
      });
  const auto find_unlinked_pad = [&](GstPadDirection direction) {
    return adopt_ref(gst_bin_find_unlinked_pad(GST_BIN(bin_.get()), direction));
  };
  const auto link_pad_pair = [](GstPad* src_pad, GstPad* sink_pad) {
    // src_pad_ and sink_pad_ have no parent, so the default hierarchy check must be skipped.
    return src_pad != nullptr && sink_pad != nullptr &&
           gst_pad_link_full(src_pad, sink_pad, GST_PAD_LINK_CHECK_NOTHING) == GST_PAD_LINK_OK;
  };
  if (!link_pad_pair(src_pad_.get(), find_unlinked_pad(GST_PAD_SINK).get()) ||
      !link_pad_pair(find_unlinked_pad(GST_PAD_SRC).get(), sink_pad_.get()) ||
      find_unlinked_pad(GST_PAD_SRC))
    throw_error(
        fmt::format("filter {:?} is not one chain: join its elements with !", programme_.filter));
}

std::size_t FilterChain::start(const GstAudioInfo& info) {
  format_ = {static_cast<std::size_t>(info.rate), static_cast<std::size_t>(info.channels)};
  output_queue_ = RowBuffer(format_.channel_count);
  caps_.reset(gst_audio_info_to_caps(&info));
  skip_frame_count_ = format_.count_frames(programme_.delay);
  check_errors(gst_element_set_state(bin_.get(), GST_STATE_PLAYING) == GST_STATE_CHANGE_SUCCESS);

  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  gst_pad_push_event(src_pad_.get(), gst_event_new_stream_start("programme"));
  gst_pad_push_event(src_pad_.get(), gst_event_new_caps(caps_.get()));
  gst_pad_push_event(src_pad_.get(), gst_event_new_segment(&segment));
  check_errors(gst_pad_has_current_caps(GST_PAD_PEER(src_pad_.get())));

  const auto query = adopt_ref(gst_query_new_latency());
  GstClockTime latency = 0;
  if (gst_pad_peer_query(sink_pad_.get(), query.get()))
    gst_query_parse_latency(query.get(), nullptr, &latency, nullptr);
  return skip_frame_count_ + format_.count_frames(to_duration(latency));
}

void FilterChain::push(FloatSpan samples, GstBuffer* meta_source) {
  if (samples.empty()) return;
  auto buffer = make_buffer(samples);
  if (meta_source != nullptr) copy_metas(meta_source, buffer.get());
  const Duration start = format_.to_duration(pushed_frame_count_);
  pushed_frame_count_ += samples.size() / format_.channel_count;
  PtsRange{to_clock_time(start), to_clock_time(format_.to_duration(pushed_frame_count_))}
      .set_buffer_timestamps(buffer.get());
  streaming_thread_id_ = std::this_thread::get_id();
  check_errors(gst_pad_push(src_pad_.get(), buffer.release()) == GST_FLOW_OK);
}

void FilterChain::drain(std::size_t frame_count) {
  // Some filters discard their last frames at EOS, so they are first flushed with silence.
  push(AlignedFloatVector((frame_count + format_.count_frames(programme_.delay)) *
                          format_.channel_count),
       nullptr);
  gst_pad_push_event(src_pad_.get(), gst_event_new_eos());
  if (output_queue_.get_row_count() + format_.rate_hz / 10 < frame_count)
    throw_length_mismatch(frame_count);
  output_queue_.resize(frame_count);
}

GstFlowReturn FilterChain::handle_output_buffer(GstBuffer* buffer) {
  try {
    if (streaming_thread_id_ != std::this_thread::get_id())
      throw Error("a filter pushes from its own thread, but must use the streaming thread");
    const BufferMap buffer_map(buffer);
    const std::size_t frame_count =
        buffer_map.as_span<const float>().size() / format_.channel_count;
    const std::size_t dropped_frame_count = std::min(skip_frame_count_, frame_count);
    skip_frame_count_ -= dropped_frame_count;
    const auto output_samples = output_queue_.append_zero_rows(frame_count - dropped_frame_count);
    simd::to_float(buffer_map.as_span<const float>().subspan(
                       dropped_frame_count * format_.channel_count, output_samples.size()),
                   max_sample_magnitude, output_samples);
    return GST_FLOW_OK;
  } catch (const std::exception& error) {
    GST_ELEMENT_ERROR(bin_.get(), STREAM, FAILED, ("%s", error.what()), (nullptr));
    return GST_FLOW_ERROR;
  }
}

void FilterChain::check_errors(bool success) const {
  if (const auto message = adopt_ref(gst_bus_pop_filtered(bus_.get(), GST_MESSAGE_ERROR))) {
    GError* error = nullptr;
    gst_message_parse_error(message.get(), &error, nullptr);
    throw_error(adopt_ref(error)->message);
  }
  if (!success)
    throw_error(fmt::format("the filters do not accept channels={}, rate={}", format_.channel_count,
                            format_.rate_hz));
}

void FilterChain::throw_error(const std::string& error_message) const {
  throw Error("the programme for {}: {}", programme_.label, error_message);
}

}  // namespace earmark::gst
