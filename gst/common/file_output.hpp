// Pushes the bytes of a file downstream, for the encoder elements.
#pragma once

#include <atomic>
#include <string_view>

#include "common/element.hpp"

namespace earmark::gst {

/// After a flush the file starts again from byte 0, since filesink truncates it then.
class FileOutput {
 public:
  explicit FileOutput(const Element& element) : element_(element) {}

  /// Thread-safe.
  bool is_started() const { return is_started_; }
  /// Whether start_file() must be called before `event` is handled. A stream may have gaps, label
  /// events or its end before its first buffer.
  bool needs_start(GstEvent* event) const;
  /// Pushes the caps, a byte segment and `header`.
  void start_file(const char* media_type, std::string_view header);
  void reset() { is_started_ = false; }

  void write_bytes(std::string_view bytes);
  void seek_output(std::size_t byte_offset);
  /// Drops events that describe the input, and pushes the others. FLUSH_STOP calls reset().
  bool forward_event(GstPtr<GstEvent> event);
  /// The result of the last push of a buffer.
  GstFlowReturn get_flow_status() const { return flow_status_; }

 private:
  const Element& element_;
  std::atomic<bool> is_started_ = false;
  GstFlowReturn flow_status_ = GST_FLOW_OK;
};

}  // namespace earmark::gst
