// Runs one sceneswitch programme, a chain of GStreamer filters, as a synchronous function.
#pragma once

#include <atomic>
#include <thread>

#include "base/error.hpp"
#include "common/gst_ptr.hpp"
#include "dsp/audio_format.hpp"
#include "formats/programmes.hpp"

namespace earmark::gst {

/// The filters run on the caller's thread. Every error message names the programme's label.
class FilterChain {
 public:
  /// Throws unless the filters form one linear chain, with no source, sink or queue, and their
  /// properties accept the values.
  explicit FilterChain(Programme programme);
  FilterChain(const FilterChain&) = delete;
  FilterChain& operator=(const FilterChain&) = delete;
  ~FilterChain();

  /// `info` must describe interleaved floats. Returns the delay in frames: the latency that the
  /// filters report, plus Programme::delay.
  std::size_t start(const GstAudioInfo& info);
  /// The filters receive `samples` with the metas of `meta_source`, which may be null.
  void push(FloatSpan samples, GstBuffer* meta_source);
  /// Drains the filters, and pads or truncates the output queue to `frame_count` frames.
  void drain(std::size_t frame_count);
  /// Finite samples, aligned with the input. The caller removes the rows that it has read.
  RowBuffer& get_output_queue() { return output_queue_; }

  [[noreturn]] void throw_length_mismatch(std::size_t expected_frame_count) const {
    throw_error(
        fmt::format("output length differs from input length: {} frames pending, expected {}",
                    output_queue_.get_row_count(), expected_frame_count));
  }

 private:
  [[noreturn]] void throw_error(const std::string& error_message) const;
  void link_pads();
  GstFlowReturn handle_output_buffer(GstBuffer* buffer);
  void check_errors(bool success) const;

  Programme programme_;
  GstPtr<GstBus> bus_{gst_bus_new()};
  GstPtr<GstElement> bin_;
  GstPtr<GstPad> src_pad_;
  GstPtr<GstPad> sink_pad_;
  GstPtr<GstCaps> caps_;
  std::atomic<std::thread::id> streaming_thread_id_;
  AudioFormat format_;
  std::size_t pushed_frame_count_ = 0;
  std::size_t skip_frame_count_ = 0;
  RowBuffer output_queue_;
};

}  // namespace earmark::gst
