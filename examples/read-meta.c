// Prints the time, label and confidence of each buffer whose label is new: read-meta URI
//
//     cc read-meta.c -o read-meta $(pkg-config --cflags --libs gstreamer-1.0)
#include <gst/gst.h>

static void on_buffer(G_GNUC_UNUSED GstElement* sink, GstBuffer* buffer, G_GNUC_UNUSED GstPad* pad,
                      GString* last_label) {
  // After a resampler or an encoder, a buffer without the meta has the previous one's label.
  GstCustomMeta* meta = gst_buffer_get_custom_meta(buffer, "EarmarkLabelMeta");
  if (meta == NULL) return;
  const GstStructure* fields = gst_custom_meta_get_structure(meta);
  const char* label = gst_structure_get_string(fields, "label");
  if (g_str_equal(label, last_label->str)) return;
  double confidence = 0;
  gst_structure_get_double(fields, "confidence", &confidence);
  g_print("%.1f %s %.2f\n", (double)GST_BUFFER_PTS(buffer) / GST_SECOND, label, confidence);
  g_string_assign(last_label, label);
}

int main(int argc, char** argv) {
  gst_init(&argc, &argv);
  g_autoptr(GError) error = NULL;
  g_autoptr(GstElement) pipeline = gst_parse_launch(
      "uridecodebin name=source ! audioclassifier lookahead=12000000000 ! "
      "fakesink name=sink signal-handoffs=true",
      &error);
  if (argc != 2 || error != NULL) {
    g_printerr("%s\n", error != NULL ? error->message : "usage: read-meta URI");
    return 2;
  }
  g_autoptr(GstElement) source = gst_bin_get_by_name(GST_BIN(pipeline), "source");
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(pipeline), "sink");
  g_autoptr(GString) last_label = g_string_new("");
  g_object_set(source, "uri", argv[1], NULL);
  g_signal_connect(sink, "handoff", G_CALLBACK(on_buffer), last_label);
  gst_element_set_state(pipeline, GST_STATE_PLAYING);

  g_autoptr(GstBus) bus = gst_element_get_bus(pipeline);
  g_autoptr(GstMessage) message =
      gst_bus_timed_pop_filtered(bus, GST_CLOCK_TIME_NONE, GST_MESSAGE_EOS | GST_MESSAGE_ERROR);
  gst_element_set_state(pipeline, GST_STATE_NULL);
  if (GST_MESSAGE_TYPE(message) == GST_MESSAGE_EOS) return 0;
  gst_message_parse_error(message, &error, NULL);
  g_printerr("%s\n", error->message);
  return 1;
}
