// A sink pad of labelgate, its source pad, and the thread that pushes from it.
#pragma once

#include "common/gain_ramp.hpp"
#include "plugin/labelgate/gate.hpp"
#include "plugin/labelgate/item_parser.hpp"

namespace earmark::gst {

/// Implements the functions of both pads. Each call holds a reference to it, since an application
/// can release a pad while another thread queries it.
class PadPair {
 public:
  struct Callbacks {
    /// Called on the input thread. Returns whether the buffer's label opens the gate.
    std::function<bool(GstBuffer*)> read_selection = nullptr;
    /// Called on the input thread, when a sound event detector upstream starts a range.
    std::function<void()> on_range_start = nullptr;
    /// These are called on the output thread: before each buffer is pushed, and for each change.
    std::function<void(GateItem&, GainRamp&)> process_output = nullptr;
    std::function<void(const GateTimeline::Change&)> report_change = nullptr;
    /// Called on any thread, with the answer from upstream to a LATENCY query.
    std::function<void(GstQuery*)> adjust_latency = nullptr;
    /// Whether output timestamps differ from the input's.
    std::function<bool()> is_retimed = nullptr;
  };

  /// The pads must be inactive.
  static std::shared_ptr<PadPair> create(const Element& element, Gate& gate, GstPad* sink_pad,
                                         GstPad* src_pad, Callbacks callbacks);
  PadPair(const Element& element, Gate& gate, GstPad* sink_pad, GstPad* src_pad,
          Callbacks callbacks);

  GstPad* get_sink_pad() const { return sink_pad_.get(); }
  GstPad* get_src_pad() const { return src_pad_.get(); }
  /// Discards the items and the caps, after the pads have been deactivated.
  void stop_stream();
  /// Removes the pads from the element, and the stream from the gate. Any thread may call it.
  void remove_pads();

 private:
  /// Calls `function` with the PadPair of `pad`. Returns `failure_result` if it no longer exists,
  /// or posts an exception as an error in `context`.
  template <typename Result, typename Function>
  static Result call_with_pair(GstPad* pad, ErrorContext context, Result failure_result,
                               const Function& function);

  void set_pad_functions();
  GstFlowReturn chain(GstPtr<GstBuffer> buffer);
  GstFlowReturn handle_sink_event(GstPtr<GstEvent> event);
  void restore_sticky_events();
  bool handle_query(GstPad* pad, GstQuery* query);
  bool start_task(bool resets_running_time);
  /// Returns false if the stream is flushing.
  bool push_next_output();
  void assist_preroll();
  void push_item(GateItem item);

  const Element& element_;
  Gate& gate_;
  GstPtr<GstPad> sink_pad_;
  GstPtr<GstPad> src_pad_;
  Callbacks callbacks_;
  std::shared_ptr<Gate::Stream> stream_;

  // These belong to the input thread.
  ItemParser parser_;
  bool has_input_ = false;
  std::atomic<bool> has_returned_error_ = false;

  // These belong to the output thread.
  GainRamp gain_ramp_;
  bool has_output_since_progress_ = true;
  int preroll_poll_count_ = 0;
  GstFlowReturn flow_status_ = GST_FLOW_OK;
};

}  // namespace earmark::gst
