// Connects a filter on interleaved floats to an element whose audio has any format.
#pragma once

#include "common/input_stream.hpp"
#include "common/output_stream.hpp"
#include "engine/sample_engine.hpp"

namespace earmark::gst {

/// Converts input buffers to finite, interleaved floats, and the filter's output back to buffers in
/// the input's format. Output frame n has the timestamp of input frame n, so the frames that the
/// filter still holds are its latency, and are pushed when it is drained.
class FilterAdapter {
 public:
  FilterAdapter(InputStream& input, OutputStream& output) : input_(input), output_(output) {}

  /// Prepares for a contiguous range, whose samples are passed to `filter`. Throws if the input's
  /// rate or channel count is not supported.
  void start_range(SampleEngine::Sink filter);
  /// Passes the samples of `buffer` to the filter, and pushes the frames that it has produced.
  /// Returns the flow status.
  GstFlowReturn filter_buffer(GstPtr<GstBuffer> buffer);
  /// The filter appends one row here for each output frame.
  RowBuffer& get_output_rows() { return output_rows_; }
  /// Pushes those rows, as one buffer unless the input's label or voice flag changes within them.
  /// Each buffer gets the metas of the input buffer that held its middle frame.
  void push_output_rows();

  /// The most recent argument of filter_buffer().
  GstBuffer* get_input_buffer() const { return inputs_.back().buffer.get(); }
  /// The duration of the output pushed so far in this range.
  Duration get_output_position() const {
    return input_.get_reader().frames_to_duration(pushed_frame_count_);
  }
  /// Resets the OutputStream too. Call after a flush or a stop.
  void reset();

 private:
  struct InputBuffer {
    GstPtr<GstBuffer> buffer;
    std::size_t end_frame_index;  ///< in this range
  };

  void push_buffer(std::size_t frame_count, GstBuffer* meta_source);

  InputStream& input_;
  OutputStream& output_;
  std::unique_ptr<Engine> engine_;
  GstPtr<GstAudioConverter> output_converter_;
  std::vector<InputBuffer> inputs_;  ///< the latest, and those whose frames are not all pushed
  RowBuffer output_rows_;
  std::size_t pushed_frame_count_ = 0;
};

}  // namespace earmark::gst
