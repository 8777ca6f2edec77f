// Converts the buffers and events on one of labelgate's sink pads into timed items.
#pragma once

#include "plugin/labelgate/gate_item.hpp"

namespace earmark::gst {

/// Tracks the pad's caps and segment. Only the pad's streaming thread uses it.
class ItemParser {
 public:
  ItemParser() { reset_segment(); }

  /// Returns null for a buffer that lies outside the segment, and is not needed for decoding.
  std::optional<GateItem> parse_buffer(GstPtr<GstBuffer> buffer);
  GateItem parse_event(GstPtr<GstEvent> event);
  void reset_segment();

 private:
  GateItem make_timed_item(GateItem item, PtsRange pts_range);

  std::shared_ptr<const MediaFormat> format_;
  GstSegment segment_{};
  PtsRange last_pts_range_;
};

}  // namespace earmark::gst
