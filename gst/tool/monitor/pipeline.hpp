// Creates and owns the monitor's pipelines.
#pragma once

#include "base/error.hpp"
#include "common/gst_ptr.hpp"

namespace earmark::tool {

struct PipelineDeleter {
  void operator()(GstElement* pipeline) const {
    gst_element_set_state(pipeline, GST_STATE_NULL);
    gst_object_unref(pipeline);
  }
};

/// Declare it after every member that its callbacks use, so that it stops first.
using Pipeline = std::unique_ptr<GstElement, PipelineDeleter>;

/// Throws if `description`, in the syntax of gst-launch, is invalid.
inline Pipeline parse_pipeline(const std::string& description) {
  GError* error = nullptr;
  GstElement* pipeline =
      gst_parse_launch_full(description.c_str(), nullptr, GST_PARSE_FLAG_FATAL_ERRORS, &error);
  const GlibPtr<GError> owned_error(error);
  if (pipeline == nullptr) {
    // The message ends with a rejected property's value, which may be secret.
    const std::string_view message = error != nullptr ? error->message : "syntax error";
    throw Error("{}", message.substr(0, message.find(" to \"")));
  }
  return Pipeline(GST_ELEMENT(gst_object_ref_sink(pipeline)));
}

/// Throws if `pipeline` has no element `name`.
inline gst::GstPtr<GstElement> find_element(const Pipeline& pipeline, const char* name) {
  auto element = gst::adopt_ref(
      GST_IS_BIN(pipeline.get()) ? gst_bin_get_by_name(GST_BIN(pipeline.get()), name) : nullptr);
  if (!element) throw Error("the fragment has an unterminated quote or bracket");
  return element;
}

inline bool has_type_name(GstElement* element, std::string_view name) {
  return G_OBJECT_TYPE_NAME(element) == name;
}

inline GlibPtr<GError> parse_message_error(GstMessage* message) {
  GError* error = nullptr;
  gst_message_parse_error(message, &error, nullptr);
  return GlibPtr<GError>(error);
}

/// Calls `handler`'s handle_buffer() and handle_event() with what passes downstream through `pad`.
template <typename Handler>
void add_data_probe(GstPad* pad, Handler& handler) {
  const auto callback = +[](GstPad*, GstPadProbeInfo* info, gpointer data) {
    if ((GST_PAD_PROBE_INFO_TYPE(info) & GST_PAD_PROBE_TYPE_BUFFER) != 0) {
      static_cast<Handler*>(data)->handle_buffer(GST_PAD_PROBE_INFO_BUFFER(info));
    } else {
      static_cast<Handler*>(data)->handle_event(GST_PAD_PROBE_INFO_EVENT(info));
    }
    return GST_PAD_PROBE_OK;
  };
  // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the enumerators are flags.
  constexpr auto types =
      GstPadProbeType(GST_PAD_PROBE_TYPE_BUFFER | GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM);
  gst_pad_add_probe(pad, types, callback, &handler, nullptr);
}

/// Calls `handler`'s handle_message() in the posting thread. The bus keeps a message only if that
/// returns true.
template <typename Handler>
void set_message_handler(const Pipeline& pipeline, Handler& handler) {
  const auto callback = +[](GstBus*, GstMessage* message, gpointer data) {
    if (static_cast<Handler*>(data)->handle_message(message)) return GST_BUS_PASS;
    gst_message_unref(message);
    return GST_BUS_DROP;
  };
  gst_bus_set_sync_handler(GST_ELEMENT_BUS(pipeline.get()), callback, &handler, nullptr);
}

}  // namespace earmark::tool
