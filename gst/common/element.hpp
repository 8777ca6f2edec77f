// The only base class of the elements: a GstElement with the pads `sink` and `src`. It holds the
// properties, the debug category and the latency, and converts exceptions to error messages.
#pragma once

#include <fmt/format.h>

#include <atomic>

#include "common/element_type.hpp"
#include "common/error_messages.hpp"
#include "common/gst_ptr.hpp"
#include "common/property_store.hpp"
#include "common/pts_range.hpp"

/// Logs a fmt::format() message in the debug category of `element`, at GST_LEVEL_`level`. The
/// arguments are not evaluated unless that level is enabled.
#define LOG_ELEMENT(element, level, ...)                               \
  GST_CAT_LEVEL_LOG((element).get_debug_category(), GST_LEVEL_##level, \
                    (element).get_gst_element(), "%s", fmt::format(__VA_ARGS__).c_str())

namespace earmark::gst {

/// Calls `function`. An exception must not unwind through C code, so it is posted as an error
/// message of `element`, and `failure_result` is returned.
template <typename Result, typename Function>
Result catch_exceptions(gpointer element, ErrorContext context, Result failure_result,
                        const Function& function) {
  try {
    return function();
  } catch (const std::exception& error) {
    post_error(GST_ELEMENT(element), error, context);
    return failure_result;
  }
}

/// Any virtual function may throw: the element then posts the error, and fails that call.
class Element {
 public:
  explicit Element(GstElement* element);
  Element(const Element&) = delete;
  Element& operator=(const Element&) = delete;
  virtual ~Element() = default;

  /// Returns the properties that have been set explicitly and accepted. Thread-safe.
  Settings get_settings() const { return properties_.get_committed_values(); }
  /// Whether a property has changed since the last call.
  bool consume_settings_change() { return has_settings_changed_.exchange(false); }

  /// The read-only property `label`. The setter emits `notify` if the value changes.
  const char* get_label() const { return label_; }
  void set_label(std::string_view label);

  GstElement* get_gst_element() const { return element_; }
  GstDebugCategory* get_debug_category() const { return debug_category_; }
  GstPad* get_sink_pad() const { return sink_pad_; }
  GstPad* get_src_pad() const { return src_pad_; }

  // The GObject type calls these.

  PropertyStore& get_property_store() { return properties_; }
  /// Commits the requested properties. From PAUSED on, an invalid one is rejected with a warning.
  void commit_properties();
  GstStateChangeReturn change_state(GstStateChange transition);
  /// For an ElementType with `has_request_pads`. `name` may be null.
  virtual GstPad* request_sink_pad(const char* /*name*/) { return nullptr; }
  virtual void release_sink_pad(GstPad* /*pad*/) {}

 protected:
  /// Called on the transition from NULL to READY.
  virtual void open() {}
  /// Throws if `properties` are invalid, or do not suit the current caps. Called on any thread:
  /// before the stream starts, and before each later change is accepted.
  virtual void validate_settings(const Settings& /*properties*/) {}
  /// Called on the thread that set the property, with no lock held.
  virtual void on_property_changed(const std::string& /*name*/) {}
  /// Called on the transition from READY to PAUSED, before the streaming thread starts.
  virtual void start() {}
  /// Called on the transition from PAUSED to READY, after the streaming thread has stopped.
  virtual void stop() {}

  /// Called only after the element has accepted a CAPS event.
  virtual GstFlowReturn chain(GstPtr<GstBuffer> /*buffer*/) { return GST_FLOW_NOT_SUPPORTED; }
  /// Receives only serialized events. The others arrive on any thread, and are forwarded unchanged.
  virtual bool handle_sink_event(GstPtr<GstEvent> /*event*/) { return false; }
  /// Pushes the input that the element holds, before a DRAIN query is forwarded.
  virtual void drain() {}
  virtual bool handle_sink_query(GstQuery* query);
  virtual bool handle_src_query(GstQuery* query);

  /// Forwards caps and allocation queries, for an element whose source caps equal its sink caps.
  void enable_proxy_caps();
  /// Sets the time that is added to latency queries, and posts a LATENCY message if it changed.
  void set_latency(Duration latency);
  /// Whether the state is PAUSED or PLAYING.
  bool is_streaming() const { return is_streaming_; }

 private:
  void validate_properties(const Settings& properties);

  GstElement* element_;
  GstDebugCategory* debug_category_;
  GstPad* sink_pad_;
  GstPad* src_pad_;
  PropertyStore properties_;
  std::atomic<bool> has_settings_changed_ = false;
  std::atomic<bool> needs_validation_ = false;  ///< after a change in NULL or READY
  std::atomic<bool> is_streaming_ = false;
  std::atomic<GstClockTime> latency_ = 0;
  std::atomic<const char*> label_ = "";  ///< an interned string
};

template <typename T>
std::unique_ptr<Element> make_element(GstElement* element) {
  return std::make_unique<T>(element);
}

}  // namespace earmark::gst
