// Drives elements synchronously from a test, and collects their output and messages.
#include "element_harness.hpp"

#include <gst/check/gsttestclock.h>

namespace earmark::test {

std::string make_audio_caps(std::size_t sample_rate_hz, std::size_t channel_count) {
  return fmt::format("audio/x-raw,format=F32LE,layout=interleaved,rate={},channels={}{}",
                     sample_rate_hz, channel_count,
                     channel_count > 2 ? ",channel-mask=(bitmask)0" : "");
}

ElementHarness::ElementHarness(const std::string& description, const std::string& caps)
    : bus_(gst_bus_new()), harness_(gst_harness_new_empty()) {
  // A harness is a live source, so a slow test would otherwise cause an input timeout.
  gst_system_clock_set_default(adopt_ref(gst_test_clock_new()).get());
  GError* parse_error = nullptr;
  const auto bin = adopt_ref(GST_ELEMENT(gst_object_ref_sink(
      gst_parse_bin_from_description(description.c_str(), TRUE, &parse_error))));
  CHECK_EQ(parse_error != nullptr ? parse_error->message : "", "");
  static GstStaticPadTemplate src_template =
      GST_STATIC_PAD_TEMPLATE("src", GST_PAD_SRC, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);
  static GstStaticPadTemplate sink_template =
      GST_STATIC_PAD_TEMPLATE("sink", GST_PAD_SINK, GST_PAD_ALWAYS, GST_STATIC_CAPS_ANY);
  gst_element_set_bus(bin.get(), bus_.get());
  gst_harness_add_element_full(harness_, bin.get(), &src_template, "sink", &sink_template, "src");
  gst_harness_play(harness_);
  // gst_harness_set_src_caps() asserts that the caps are accepted, but some tests expect a
  // rejection.
  send_event(gst_event_new_stream_start("test"));
  set_caps(caps);
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  send_event(gst_event_new_segment(&segment));
}

ElementHarness::~ElementHarness() {
  gst_harness_teardown(harness_);
  gst_bus_set_flushing(bus_.get(), TRUE);
  gst_system_clock_set_default(nullptr);
}

void ElementHarness::set_caps(const std::string& caps) {
  const auto parsed_caps = adopt_ref(gst_caps_from_string(caps.c_str()));
  if (caps.starts_with("audio/")) gst_audio_info_from_caps(&audio_info_, parsed_caps.get());
  send_event(gst_event_new_caps(parsed_caps.get()));
}

std::string ElementHarness::get_pad_caps(const char* factory_name, const char* pad_name) const {
  const auto element = find_element(factory_name);
  const auto pad = adopt_ref(gst_element_get_static_pad(element.get(), pad_name));
  const auto caps = adopt_ref(gst_pad_get_current_caps(pad.get()));
  CHECK(caps != nullptr);
  return adopt_ref(gst_caps_to_string(caps.get())).get();
}

std::string ElementHarness::get_property(const char* factory_name, const char* property) const {
  GValue value = G_VALUE_INIT;
  g_object_get_property(G_OBJECT(find_element(factory_name).get()), property, &value);
  const auto text = adopt_ref(G_VALUE_HOLDS_STRING(&value) ? g_value_dup_string(&value)
                                                           : gst_value_serialize(&value));
  g_value_unset(&value);
  return text.get();
}

void ElementHarness::set_property(const char* factory_name, const char* property,
                                  const std::string& value) {
  const auto element = find_element(factory_name);
  gst_util_set_object_arg(G_OBJECT(element.get()), property, value.c_str());
}

GstFlowReturn ElementHarness::push(const Signal& signal, std::size_t frames_per_buffer) {
  const auto channel_count = static_cast<std::size_t>(audio_info_.channels);
  const std::size_t total_frame_count = signal.size() / channel_count;
  const GstClockTime start_pts = next_pts;
  const auto to_pts = [&](std::size_t frame_index) {
    return start_pts + gst_util_uint64_scale_int(frame_index, second, audio_info_.rate);
  };
  GstFlowReturn flow = GST_FLOW_OK;
  for (std::size_t first_frame_index = 0;
       first_frame_index < total_frame_count && flow == GST_FLOW_OK;
       first_frame_index += frames_per_buffer) {
    const std::size_t frame_count =
        std::min(frames_per_buffer, total_frame_count - first_frame_index);
    auto buffer = gst::make_buffer(
        std::span(signal).subspan(first_frame_index * channel_count, frame_count * channel_count));
    if (GST_CLOCK_TIME_IS_VALID(start_pts)) {
      next_pts = to_pts(first_frame_index + frame_count);
      gst::PtsRange{to_pts(first_frame_index), next_pts}.set_buffer_timestamps(buffer.get());
    }
    flow = gst_harness_push(harness_, buffer.release());
  }
  return flow;
}

ElementHarness& ElementHarness::push_and_send_eos(const Signal& signal,
                                                  std::size_t frames_per_buffer) {
  const GstFlowReturn flow = push(signal, frames_per_buffer);
  send_eos();
  CHECK_EQ(get_error_message(), "");
  CHECK(flow == GST_FLOW_OK);
  return *this;
}

void ElementHarness::send_event(GstEvent* event) { gst_harness_push_event(harness_, event); }

void ElementHarness::simulate_seek(GstClockTime position, double playback_rate) {
  send_event(gst_event_new_flush_start());
  send_event(gst_event_new_flush_stop(TRUE));
  GstSegment segment;
  gst_segment_init(&segment, GST_FORMAT_TIME);
  segment.rate = playback_rate;
  segment.start = segment.time = next_pts = position;
  segment.stop = position + 100 * second;
  send_event(gst_event_new_segment(&segment));
}

void ElementHarness::read_bus() {
  while (const auto message = adopt_ref(gst_bus_pop(bus_.get()))) {
    if (GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_ELEMENT) {
      messages_.emplace_back(gst_structure_copy(gst_message_get_structure(message.get())));
    } else if (GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_ERROR && error_message_.empty()) {
      GError* error = nullptr;
      gst_message_parse_error(message.get(), &error, nullptr);
      error_message_ = adopt_ref(error)->message;
    } else if (GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_WARNING) {
      GError* warning = nullptr;
      gst_message_parse_warning(message.get(), &warning, nullptr);
      warning_messages_ += fmt::format("{}\n", adopt_ref(warning)->message);
    } else if (GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_TOC) {
      GstToc* toc = nullptr;
      gst_message_parse_toc(message.get(), &toc, nullptr);
      tocs_.emplace_back(toc);
    }
  }
}

Structures ElementHarness::get_messages(const std::string& name) {
  read_bus();
  Structures matches;
  for (const auto& fields : messages_) {
    if (gst_structure_has_name(fields.get(), name.c_str()))
      matches.emplace_back(gst_structure_copy(fields.get()));
  }
  return matches;
}

std::string ElementHarness::get_error_message() {
  read_bus();
  return error_message_;
}

std::string ElementHarness::get_warning_messages() {
  read_bus();
  return warning_messages_;
}

const std::vector<GstPtr<GstToc>>& ElementHarness::get_tocs() {
  read_bus();
  return tocs_;
}

Buffers ElementHarness::pull_buffers() {
  Buffers output_buffers;
  while (GstBuffer* buffer = gst_harness_try_pull(harness_)) output_buffers.emplace_back(buffer);
  return output_buffers;
}

std::string ElementHarness::pull_bytes() {
  std::string output_bytes;
  for (const auto& buffer : pull_buffers()) {
    const gst::BufferMap buffer_map(buffer.get());
    std::ranges::copy(buffer_map.as_span<const char>(), std::back_inserter(output_bytes));
  }
  return output_bytes;
}

std::vector<GstPtr<GstEvent>> ElementHarness::pull_events(GstEventType type) {
  std::vector<GstPtr<GstEvent>> matches;
  while (auto event = adopt_ref(gst_harness_try_pull_event(harness_))) {
    if (GST_EVENT_TYPE(event.get()) == type) matches.push_back(std::move(event));
  }
  return matches;
}

GstClockTime get_time_field(const GstPtr<GstStructure>& fields, const char* name) {
  guint64 time = 0;
  CHECK(gst_structure_get_uint64(fields.get(), name, &time));
  return time;
}

GstClockTime get_end_time(const GstPtr<GstStructure>& fields) {
  return get_time_field(fields, "timestamp") + get_time_field(fields, "duration");
}

std::string get_label(const GstPtr<GstStructure>& fields) {
  return gst_structure_get_string(fields.get(), "label");
}

std::string join_labels(const Structures& messages) {
  std::string text;
  for (const auto& fields : messages) text += (text.empty() ? "" : " ") + get_label(fields);
  return text;
}

std::string serialise_messages(const Structures& messages) {
  CHECK(!messages.empty());
  std::string text;
  for (const auto& fields : messages)
    text += adopt_ref(gst_structure_to_string(fields.get())).get();
  return text;
}

GstPtr<GstStructure> copy_label_meta(const GstPtr<GstBuffer>& buffer) {
  GstCustomMeta* meta = gst_buffer_get_custom_meta(buffer.get(), "EarmarkLabelMeta");
  CHECK(meta != nullptr);
  return adopt_ref(gst_structure_copy(gst_custom_meta_get_structure(meta)));
}

Signal concatenate_samples(const Buffers& buffers) {
  Signal samples;
  for (const auto& buffer : buffers) {
    const gst::BufferMap buffer_map(buffer.get());
    std::ranges::copy(buffer_map.as_span<const float>(), std::back_inserter(samples));
  }
  return samples;
}

}  // namespace earmark::test
