// A sink pad of labelgate, its source pad, and the thread that pushes from it.
#include "plugin/labelgate/pad_pair.hpp"

#include "common/pad_helpers.hpp"
#include "common/sound_event_stream.hpp"

namespace earmark::gst {
namespace {

GQuark get_pair_quark() {
  static const GQuark quark = g_quark_from_static_string("earmark-pad-pair");
  return quark;
}

/// Whether one of the pipeline's sinks has prerolled, while the pipeline has not.
bool has_sink_waiting_for_preroll(GstElement* element) {
  const auto pipeline = find_pipeline(element);
  if (!GST_IS_BIN(pipeline.get())) return false;
  bool has_ready_sink = false;
  bool has_pending_sink = false;
  GstIterator* sinks = gst_bin_iterate_sinks(GST_BIN(pipeline.get()));
  for (GValue sink = G_VALUE_INIT; gst_iterator_next(sinks, &sink) == GST_ITERATOR_OK;
       g_value_unset(&sink)) {
    GstState state = GST_STATE_NULL;
    gst_element_get_state(GST_ELEMENT(g_value_get_object(&sink)), &state, nullptr, 0);
    (state >= GST_STATE_PAUSED ? has_ready_sink : has_pending_sink) = true;
  }
  gst_iterator_free(sinks);
  return has_ready_sink && has_pending_sink;
}

}  // namespace

PadPair::PadPair(const Element& element, Gate& gate, GstPad* sink_pad, GstPad* src_pad,
                 Callbacks callbacks)
    : element_(element),
      gate_(gate),
      sink_pad_(GST_PAD(gst_object_ref_sink(sink_pad))),
      src_pad_(GST_PAD(gst_object_ref_sink(src_pad))),
      callbacks_(std::move(callbacks)),
      stream_(gate.add_stream(sink_pad)) {}

std::shared_ptr<PadPair> PadPair::create(const Element& element, Gate& gate, GstPad* sink_pad,
                                         GstPad* src_pad, Callbacks callbacks) {
  auto pair = std::make_shared<PadPair>(element, gate, sink_pad, src_pad, std::move(callbacks));
  for (GstPad* pad : {sink_pad, src_pad}) {
    g_object_set_qdata_full(
        G_OBJECT(pad), get_pair_quark(), new std::weak_ptr<PadPair>(pair),
        +[](gpointer data) { delete static_cast<std::weak_ptr<PadPair>*>(data); });
  }
  pair->set_pad_functions();
  return pair;
}

template <typename Result, typename Function>
Result PadPair::call_with_pair(GstPad* pad, ErrorContext context, Result failure_result,
                               const Function& function) {
  const std::shared_ptr<PadPair> pair =
      static_cast<std::weak_ptr<PadPair>*>(g_object_get_qdata(G_OBJECT(pad), get_pair_quark()))
          ->lock();
  if (!pair) return failure_result;
  return catch_exceptions(pair->element_.get_gst_element(), context, failure_result,
                          [&] { return function(*pair); });
}

void PadPair::set_pad_functions() {
  const auto iterate_links = +[](GstPad* pad, GstObject*) {
    return call_with_pair<GstIterator*>(pad, ErrorContext::data, nullptr, [&](const PadPair& self) {
      GValue value = G_VALUE_INIT;
      g_value_set_object(g_value_init(&value, GST_TYPE_PAD),
                         GST_PAD_IS_SINK(pad) ? self.get_src_pad() : self.get_sink_pad());
      GstIterator* iterator = gst_iterator_new_single(GST_TYPE_PAD, &value);
      g_value_unset(&value);
      return iterator;
    });
  };
  const auto query_function = +[](GstPad* pad, GstObject*, GstQuery* query) -> gboolean {
    return call_with_pair(pad, ErrorContext::caps, false,
                          [&](PadPair& self) { return self.handle_query(pad, query); });
  };
  for (GstPad* pad : {get_sink_pad(), get_src_pad()}) {
    GST_PAD_SET_PROXY_CAPS(pad);
    GST_PAD_SET_PROXY_ALLOCATION(pad);
    gst_pad_set_iterate_internal_links_function(pad, iterate_links);
    gst_pad_set_query_function(pad, query_function);
  }
  gst_pad_set_chain_function(
      get_sink_pad(), +[](GstPad* pad, GstObject*, GstBuffer* raw_buffer) {
        auto buffer = adopt_ref(raw_buffer);
        return call_with_pair(pad, ErrorContext::data, GST_FLOW_ERROR,
                              [&](PadPair& self) { return self.chain(std::move(buffer)); });
      });
  gst_pad_set_event_full_function(
      get_sink_pad(), +[](GstPad* pad, GstObject*, GstEvent* raw_event) {
        const bool is_caps = GST_EVENT_TYPE(raw_event) == GST_EVENT_CAPS;
        auto event = adopt_ref(raw_event);
        return call_with_pair(
            pad, is_caps ? ErrorContext::caps : ErrorContext::data,
            is_caps ? GST_FLOW_NOT_NEGOTIATED : GST_FLOW_ERROR,
            [&](PadPair& self) { return self.handle_sink_event(std::move(event)); });
      });
  gst_pad_set_event_function(
      get_src_pad(), +[](GstPad* pad, GstObject* parent, GstEvent* raw_event) -> gboolean {
        auto event = adopt_ref(raw_event);
        return call_with_pair(pad, ErrorContext::data, false, [&](const PadPair& self) {
          // Upstream would compare its own timestamps with the output's, and drop frames.
          return (GST_EVENT_TYPE(event.get()) == GST_EVENT_QOS && self.callbacks_.is_retimed()) ||
                 gst_pad_event_default(pad, parent, event.release());
        });
      });
  gst_pad_set_activatemode_function(
      get_src_pad(), +[](GstPad* pad, GstObject*, GstPadMode mode, gboolean is_active) -> gboolean {
        return call_with_pair(pad, ErrorContext::data, false, [&](PadPair& self) {
          if (is_active)
            return mode == GST_PAD_MODE_PUSH && self.start_task(/*resets_running_time=*/false);
          self.gate_.start_flush(*self.stream_);
          return gst_pad_stop_task(pad) != FALSE;
        });
      });
}

void PadPair::remove_pads() {
  GstElement* element = element_.get_gst_element();
  gate_.start_flush(*stream_);
  gate_.remove_stream(*stream_);
  gst_pad_set_active(get_sink_pad(), FALSE);
  // The task may be the caller, or be blocked in a paused sink, so another thread joins it.
  if (gst_pad_is_active(get_src_pad())) {
    gst_element_call_async(
        element, +[](GstElement*, gpointer pad) { gst_pad_stop_task(GST_PAD(pad)); },
        gst_object_ref(get_src_pad()), gst_object_unref);
  }
  for (GstPad* pad : {get_src_pad(), get_sink_pad()}) gst_element_remove_pad(element, pad);
}

GstFlowReturn PadPair::chain(GstPtr<GstBuffer> buffer) {
  if (!std::exchange(has_input_, true)) gate_.update_latencies();
  const bool is_selected = callbacks_.read_selection && callbacks_.read_selection(buffer.get());
  std::optional<GateItem> item = parser_.parse_buffer(std::move(buffer));
  if (!item) return GST_FLOW_OK;
  const GstFlowReturn flow_status = gate_.add_item(*stream_, std::move(*item), is_selected);
  if (flow_status < GST_FLOW_EOS) has_returned_error_ = true;
  return flow_status;
}

GstFlowReturn PadPair::handle_sink_event(GstPtr<GstEvent> event) {
  if (const auto progress = parse_progress_event(event.get());
      progress && progress->is_range_start && callbacks_.on_range_start)
    callbacks_.on_range_start();
  const GstEventType type = GST_EVENT_TYPE(event.get());
  if (type == GST_EVENT_CAPS) {
    LOG_ELEMENT(element_, INFO, "{} caps {}", GST_PAD_NAME(get_sink_pad()),
                adopt_ref(gst_caps_to_string(parse_event_caps(event.get()))).get());
  }
  if (GST_EVENT_IS_SERIALIZED(event.get()) && type != GST_EVENT_FLUSH_STOP) {
    const GstFlowReturn status = gate_.add_item(*stream_, parser_.parse_event(std::move(event)));
    return status == GST_FLOW_FLUSHING ? status : GST_FLOW_OK;
  }
  // The task holds the source pad's stream lock, and FLUSH_STOP need not follow FLUSH_START.
  const auto pause_task = [&] {
    gate_.start_flush(*stream_);
    gst_pad_pause_task(get_src_pad());
  };
  gboolean resets_running_time = FALSE;
  if (type == GST_EVENT_FLUSH_STOP) {
    gst_event_parse_flush_stop(event.get(), &resets_running_time);
    pause_task();
  }
  const bool is_pushed = gst_pad_push_event(get_src_pad(), event.release());
  if (type == GST_EVENT_FLUSH_START) pause_task();
  if (type == GST_EVENT_FLUSH_STOP) {
    parser_.reset_segment();
    restore_sticky_events();
    // Deactivation takes this lock, so the task cannot be started after it has been stopped.
    GST_PAD_STREAM_LOCK(get_src_pad());
    if (gst_pad_is_active(get_src_pad())) start_task(resets_running_time);
    GST_PAD_STREAM_UNLOCK(get_src_pad());
  }
  return is_pushed ? GST_FLOW_OK : GST_FLOW_ERROR;
}

// Upstream does not send them again, though the flush may have removed them from the queue.
void PadPair::restore_sticky_events() {
  const auto store_event = +[](GstPad*, GstEvent** event, gpointer src_pad) -> gboolean {
    return gst_pad_store_sticky_event(GST_PAD(src_pad), *event) == GST_FLOW_OK;
  };
  gst_pad_sticky_events_foreach(get_sink_pad(), store_event, get_src_pad());
}

bool PadPair::handle_query(GstPad* pad, GstQuery* query) {
  if (GST_QUERY_IS_SERIALIZED(query)) {
    const bool can_forward = gate_.wait_until_pushed(*stream_);
    // The pending buffers cannot be pushed before their labels arrive.
    if (GST_QUERY_TYPE(query) == GST_QUERY_DRAIN) gate_.copy_pooled_buffers(*stream_);
    if (!can_forward) return false;
  }
  if (!gst_pad_query_default(pad, GST_OBJECT(element_.get_gst_element()), query)) return false;
  if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY && GST_PAD_IS_SRC(pad))
    callbacks_.adjust_latency(query);
  return true;
}

bool PadPair::start_task(bool resets_running_time) {
  gate_.stop_flush(*stream_, resets_running_time);
  gain_ramp_ = {};
  flow_status_ = GST_FLOW_OK;
  has_returned_error_ = false;
  preroll_poll_count_ = 0;
  has_output_since_progress_ = true;
  const auto task_function = +[](gpointer pad) {
    if (!call_with_pair(GST_PAD(pad), ErrorContext::data, false,
                        std::mem_fn(&PadPair::push_next_output)))
      gst_pad_pause_task(GST_PAD(pad));
  };
  return gst_pad_start_task(get_src_pad(), task_function, get_src_pad(), nullptr);
}

void PadPair::stop_stream() {
  std::ranges::for_each(gate_.reset_stream(*stream_), std::cref(callbacks_.report_change));
  parser_ = {};
  has_input_ = false;
}

bool PadPair::push_next_output() {
  Gate::Output output = gate_.wait_for_output(*stream_, flow_status_);
  if (output.is_flushing) return false;
  if (output.is_withholding_preroll) assist_preroll();
  const bool is_pushed =
      catch_exceptions(element_.get_gst_element(), ErrorContext::data, false, [&] {
        std::ranges::for_each(output.changes, std::cref(callbacks_.report_change));
        if (output.item) push_item(std::move(*output.item));
        return true;
      });
  if (!is_pushed) flow_status_ = GST_FLOW_ERROR;
  return true;
}

// No sink plays until all have prerolled, so a closed gate stops a preview behind the same tee. A
// gap prerolls a sink, but does not pass a muxer.
void PadPair::assist_preroll() {
  constexpr int warning_poll_count = 6;
  if (!has_sink_waiting_for_preroll(element_.get_gst_element())) return;
  if (++preroll_poll_count_ == 1) gate_.add_preroll_gap(*stream_);
  if (preroll_poll_count_ != warning_poll_count || !callbacks_.read_selection) return;
  GST_ELEMENT_WARNING(
      element_.get_gst_element(), CORE, STATE_CHANGE,
      ("the pipeline cannot play until the gate opens: set async=false on the sinks "
       "after labelgate, or async-handling=true on splitmuxsink"),
      (nullptr));
}

void PadPair::push_item(GateItem item) {
  if (item.event) {
    // An encoder stores events until its next buffer, so they must not accumulate while closed.
    if (is_progress_event(item.event.get()) && callbacks_.is_retimed() &&
        !std::exchange(has_output_since_progress_, false))
      return;
    // Upstream posts a flow error only if it has sent a buffer since the failure.
    if (item.is_event(GST_EVENT_EOS) && flow_status_ < GST_FLOW_EOS && !has_returned_error_)
      GST_ELEMENT_FLOW_ERROR(element_.get_gst_element(), flow_status_);
    gst_pad_push_event(get_src_pad(), item.event.release());
  } else if (flow_status_ >= GST_FLOW_FLUSHING) {
    has_output_since_progress_ = true;
    callbacks_.process_output(item, gain_ramp_);
    flow_status_ = gst_pad_push(get_src_pad(), item.buffer.release());
  }
}

}  // namespace earmark::gst
