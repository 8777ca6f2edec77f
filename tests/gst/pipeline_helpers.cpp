// Runs whole pipelines in tests, and observes their pads.
#include "pipeline_helpers.hpp"

namespace earmark::test {

GstPtr<GstElement> parse_pipeline(const std::string& description) {
  GError* error = nullptr;
  GstElement* pipeline = gst_parse_launch(description.c_str(), &error);
  CHECK_EQ(error != nullptr ? error->message : "", "");
  return adopt_ref(GST_ELEMENT(gst_object_ref_sink(pipeline)));
}

GstPtr<GstElement> find_element(const GstPtr<GstElement>& pipeline, const std::string& name) {
  return adopt_ref(gst_bin_get_by_name(GST_BIN(pipeline.get()), name.c_str()));
}

GstPtr<GstPad> find_pad(const GstPtr<GstElement>& pipeline, const std::string& path) {
  const std::size_t dot_index = path.find('.');
  return adopt_ref(gst_element_get_static_pad(
      find_element(pipeline, path.substr(0, dot_index)).get(), &path.at(dot_index + 1)));
}

PadProbe::PadProbe(const GstPtr<GstElement>& pipeline, const std::string& pad_path,
                   Callback callback)
    : callback_(std::move(callback)),
      pad_(find_pad(pipeline, pad_path)),
      probe_id_(gst_pad_add_probe(
          pad_.get(), GST_PAD_PROBE_TYPE_DATA_DOWNSTREAM,
          +[](GstPad*, GstPadProbeInfo* info, gpointer self) {
            static_cast<PadProbe*>(self)->callback_(info);
            return GST_PAD_PROBE_OK;
          },
          this, nullptr)) {}

GstPtr<GstStructure> wait_for_message(const GstPtr<GstElement>& pipeline) {
  const auto message = adopt_ref(gst_bus_timed_pop_filtered(
      GST_ELEMENT_BUS(pipeline.get()), 60 * second,
      static_cast<GstMessageType>(GST_MESSAGE_EOS | GST_MESSAGE_ERROR | GST_MESSAGE_ELEMENT)));
  CHECK(message != nullptr);
  GError* error = nullptr;
  if (GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_ERROR)
    gst_message_parse_error(message.get(), &error, nullptr);
  CHECK_EQ(error != nullptr ? error->message : "", "");
  if (GST_MESSAGE_TYPE(message.get()) == GST_MESSAGE_EOS) return nullptr;
  return adopt_ref(gst_structure_copy(gst_message_get_structure(message.get())));
}

std::string wait_for_eos(const GstPtr<GstElement>& pipeline) {
  std::string text;
  while (const auto fields = wait_for_message(pipeline))
    text += adopt_ref(gst_structure_to_string(fields.get())).get();
  return text;
}

std::string run_until_eos(const GstPtr<GstElement>& pipeline) {
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  std::string messages = wait_for_eos(pipeline);
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
  return messages;
}

}  // namespace earmark::test
