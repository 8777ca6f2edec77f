// The only base class of the elements: a GstElement with the pads `sink` and `src`.
#include "common/element.hpp"

#include "common/pad_helpers.hpp"

namespace earmark::gst {
namespace {

GstPad* add_pad(GstElement* element, const char* name) {
  GstPad* pad = gst_pad_new_from_template(gst_element_get_pad_template(element, name), name);
  gst_element_add_pad(element, pad);
  return pad;
}

}  // namespace

Element::Element(GstElement* element)
    : element_(element),
      debug_category_(get_element_debug_category(element)),
      sink_pad_(add_pad(element, "sink")),
      src_pad_(add_pad(element, "src")) {
  gst_pad_set_chain_function(
      sink_pad_, +[](GstPad* pad, GstObject* parent, GstBuffer* raw_buffer) {
        auto buffer = adopt_ref(raw_buffer);
        return catch_exceptions(parent, ErrorContext::data, GST_FLOW_ERROR, [&] {
          return gst_pad_has_current_caps(pad) ? get_implementation(parent).chain(std::move(buffer))
                                               : GST_FLOW_NOT_NEGOTIATED;
        });
      });
  gst_pad_set_event_full_function(
      sink_pad_, +[](GstPad*, GstObject* parent, GstEvent* event) {
        const bool is_caps = GST_EVENT_TYPE(event) == GST_EVENT_CAPS;
        const GstFlowReturn failure_flow = is_caps ? GST_FLOW_NOT_NEGOTIATED : GST_FLOW_ERROR;
        const bool is_sticky = GST_EVENT_IS_STICKY(event);
        const ErrorContext context = is_caps ? ErrorContext::caps : ErrorContext::data;
        return catch_exceptions(parent, context, failure_flow, [&] {
          Element& self = get_implementation(parent);
          const bool is_handled = GST_EVENT_IS_SERIALIZED(event)
                                      ? self.handle_sink_event(adopt_ref(event))
                                      : gst_pad_push_event(self.src_pad_, event) != FALSE;
          // A flush or a stop has interrupted the event. Any other result would make upstream post
          // "Internal data stream error", or not resend the sticky event.
          if (is_sticky && GST_PAD_IS_FLUSHING(self.src_pad_)) return GST_FLOW_FLUSHING;
          return is_handled ? GST_FLOW_OK : failure_flow;
        });
      });
  const auto query_function = +[](GstPad* pad, GstObject* parent, GstQuery* query) -> gboolean {
    return catch_exceptions(parent, ErrorContext::caps, false, [&] {
      Element& self = get_implementation(parent);
      return GST_PAD_IS_SINK(pad) ? self.handle_sink_query(query) : self.handle_src_query(query);
    });
  };
  gst_pad_set_query_function(sink_pad_, query_function);
  gst_pad_set_query_function(src_pad_, query_function);
}

void Element::set_label(std::string_view label) {
  if (label == label_.load()) return;
  label_ = g_intern_string(std::string(label).c_str());
  g_object_notify(G_OBJECT(element_), "label");
}

void Element::commit_properties() {
  const auto [changes, errors] = properties_.commit_changes([this](const Settings& properties) {
    if (is_streaming_) return validate_properties(properties);
    needs_validation_ = true;
  });
  for (const auto& [name, value] : changes) {
    const std::string value_text = value ? to_string(*value) : "default";
    LOG_ELEMENT(*this, INFO, "property {}={}", name, value_text);
    has_settings_changed_ = true;
    on_property_changed(name);
  }
  for (const std::exception_ptr& error : errors) {
    try {
      std::rethrow_exception(error);
    } catch (const std::exception& cause) {
      post_rejection_warning(element_, cause);
    }
  }
}

void Element::validate_properties(const Settings& properties) {
  for (const ParameterSpec& parameter : get_element_parameters(element_)) {
    if (properties.has_key(parameter.name))
      parameter.validate_value(properties.get_value(parameter.name));
  }
  validate_settings(properties);
}

GstStateChangeReturn Element::change_state(GstStateChange transition) {
  if (transition == GST_STATE_CHANGE_NULL_TO_READY) open();
  if (transition == GST_STATE_CHANGE_NULL_TO_READY ||
      (transition == GST_STATE_CHANGE_READY_TO_PAUSED && needs_validation_)) {
    validate_properties(get_settings());
    needs_validation_ = false;
  }
  if (transition == GST_STATE_CHANGE_READY_TO_PAUSED) {
    is_streaming_ = true;
    start();
  }
  const GstStateChangeReturn result =
      GST_ELEMENT_CLASS(g_type_class_peek(GST_TYPE_ELEMENT))->change_state(element_, transition);
  if (transition == GST_STATE_CHANGE_PAUSED_TO_READY) {
    is_streaming_ = false;
    stop();
  }
  return result;
}

bool Element::handle_sink_query(GstQuery* query) {
  if (GST_QUERY_TYPE(query) == GST_QUERY_DRAIN) drain();
  return gst_pad_query_default(sink_pad_, GST_OBJECT(element_), query);
}

bool Element::handle_src_query(GstQuery* query) {
  if (!gst_pad_query_default(src_pad_, GST_OBJECT(element_), query)) return false;
  if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY) add_latency(query, latency_);
  return true;
}

void Element::enable_proxy_caps() {
  for (GstPad* pad : {sink_pad_, src_pad_}) {
    GST_PAD_SET_PROXY_CAPS(pad);
    GST_PAD_SET_PROXY_ALLOCATION(pad);
  }
}

void Element::set_latency(Duration latency) {
  if (latency_.exchange(to_clock_time(latency)) != to_clock_time(latency)) {
    LOG_ELEMENT(*this, INFO, "latency {:.6f} s", to_seconds(latency));
    gst_element_post_message(element_, gst_message_new_latency(GST_OBJECT(element_)));
  }
}

}  // namespace earmark::gst
