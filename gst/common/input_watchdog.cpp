// Detects that a live source has stopped sending buffers.
#include "common/input_watchdog.hpp"

#include "common/pad_helpers.hpp"

namespace earmark::gst {
void InputWatchdog::record_buffer(Duration buffer_duration) {
  buffer_duration_ = buffer_duration;
  idle_tick_count_.store(0, std::memory_order_relaxed);
  if (timeout_.load() > Duration{}) timer_.start_timer();
}

void InputWatchdog::handle_tick() {
  if (!is_playing(element_.get_gst_element())) idle_tick_count_ = 0;
  if (hops_to_duration(idle_tick_count_++, PeriodicTimer::tick_interval) < timeout_.load()) return;
  gst_element_call_async(
      element_.get_gst_element(),
      +[](GstElement*, gpointer self) { static_cast<InputWatchdog*>(self)->check_timeout(); }, this,
      nullptr);
}

void InputWatchdog::check_timeout() {
  GstPad* pad = element_.get_sink_pad();
  const std::optional<Duration> latency = query_live_latency(pad);
  // If the lock is held, the element is waiting for downstream, not for upstream.
  if (!latency || !GST_PAD_STREAM_TRYLOCK(pad)) {
    idle_tick_count_ = 0;
    return;
  }
  catch_exceptions(element_.get_gst_element(), ErrorContext::data, false, [&] {
    if (!GST_PAD_IS_FLUSHING(pad) && timer_.is_running() && timeout_.load() > Duration{} &&
        hops_to_duration(idle_tick_count_, PeriodicTimer::tick_interval) >
            timeout_.load() + std::max(*latency, buffer_duration_))
      on_timeout_();
    return true;
  });
  GST_PAD_STREAM_UNLOCK(pad);
}

}  // namespace earmark::gst
