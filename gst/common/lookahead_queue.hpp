// Holds a labelling element's buffers until their labels are final, and the events between them.
#pragma once

#include <deque>
#include <functional>

#include "common/input_stream.hpp"
#include "engine/label_engine.hpp"

namespace earmark::gst {

/// A FIFO of buffers and serialized events.
class LookaheadQueue {
 public:
  /// The queue passes each item that it releases to one of these.
  struct Callbacks {
    std::function<void(GstPtr<GstBuffer>, PtsRange, const Segment&)> push_buffer;
    std::function<bool(GstPtr<GstEvent>)> push_event;
  };

  LookaheadQueue(const InputStream& input, Callbacks callbacks)
      : input_(input), callbacks_(std::move(callbacks)) {}

  /// `first_frame_index` is the result of InputStream::analyse_buffer().
  void add_buffer(GstPtr<GstBuffer> buffer, std::size_t first_frame_index) {
    release_limited_pool(buffer);
    items_.push_back({nullptr, std::move(buffer), first_frame_index});
  }
  /// Queues `event` behind the buffers, or pushes it if there are none.
  bool forward_event(GstPtr<GstEvent> event);

  /// Releases the buffers within `segment`, and the events between them. If the segment `has_ended`
  /// inside a buffer, splits that buffer and releases its first part.
  void release_items(const FrameAlignedSegment& segment, bool has_ended);
  /// Empties the queue after a drain, when any remaining buffers have no frames.
  void release_events();
  bool is_empty() const { return items_.empty(); }
  void clear() { items_.clear(); }

 private:
  /// Either `event` or `buffer` is set.
  struct Item {
    GstPtr<GstEvent> event;
    GstPtr<GstBuffer> buffer = nullptr;
    std::size_t first_frame_index = 0;  ///< of `buffer`, in the contiguous range
  };

  Item pop_item();
  PtsRange to_pts_range(std::size_t first_frame_index, std::size_t frame_count) const;
  void split_first_buffer(std::size_t head_frame_count, std::size_t tail_frame_count);

  const InputStream& input_;
  Callbacks callbacks_;
  std::deque<Item> items_;
};

}  // namespace earmark::gst
