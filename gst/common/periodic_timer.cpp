// Calls a function of an element at a fixed interval.
#include "common/periodic_timer.hpp"

#include <utility>

#include "common/gst_ptr.hpp"

namespace earmark::gst {
namespace {

/// The clock's thread may call back after the element has been destroyed.
struct TimerData {
  GWeakRef element;
  const std::function<void()>* on_tick;
};

void free_timer_data(gpointer data) {
  const std::unique_ptr<TimerData> timer_data(static_cast<TimerData*>(data));
  g_weak_ref_clear(&timer_data->element);
}

}  // namespace

void PeriodicTimer::start_timer() {
  if (is_running()) return;
  const auto clock = adopt_ref(gst_system_clock_obtain());
  const GstClockTime interval = to_clock_time(tick_interval);
  clock_id_ =
      gst_clock_new_periodic_id(clock.get(), gst_clock_get_time(clock.get()) + interval, interval);
  auto* timer_data = new TimerData{{}, &on_tick_};
  g_weak_ref_init(&timer_data->element, element_);
  const auto callback = +[](GstClock*, GstClockTime, GstClockID, gpointer data) -> gboolean {
    auto& [weak_element, on_tick] = *static_cast<TimerData*>(data);
    if (const auto element = adopt_ref(static_cast<GstElement*>(g_weak_ref_get(&weak_element))))
      (*on_tick)();
    return TRUE;
  };
  gst_clock_id_wait_async(clock_id_, callback, timer_data, free_timer_data);
}

void PeriodicTimer::stop_timer() {
  if (!is_running()) return;
  gst_clock_id_unschedule(clock_id_);
  gst_clock_id_unref(std::exchange(clock_id_, nullptr));
}

}  // namespace earmark::gst
