// Sets properties, seeks and changes state from other threads while a pipeline plays. Data races
// are detected only under ThreadSanitizer.

#include <dlfcn.h>

#include <mutex>
#include <random>
#include <thread>

#include "element_harness.hpp"

#ifdef __SANITIZE_THREAD__
#include <sanitizer/tsan_interface.h>

// The sanitizer does not intercept GMutex, which uses futexes, so these wrappers annotate it.
#define GET_REAL_FUNCTION(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

extern "C" [[gnu::visibility("default")]] void g_mutex_lock(GMutex* mutex) {
  static const auto real_mutex_lock = GET_REAL_FUNCTION(g_mutex_lock);
  real_mutex_lock(mutex);
  __tsan_acquire(mutex);
}

extern "C" [[gnu::visibility("default")]] void g_mutex_unlock(GMutex* mutex) {
  static const auto real_mutex_unlock = GET_REAL_FUNCTION(g_mutex_unlock);
  __tsan_release(mutex);
  real_mutex_unlock(mutex);
}

// GLib reads its quark table without a lock, and its slice allocator bypasses those wrappers.
extern "C" [[gnu::visibility("default")]] const char* __tsan_default_suppressions() {
  return "race:g_str_equal\nrace:g_slice_alloc\nrace:g_slice_free";
}
#endif

using namespace earmark;
using namespace earmark::test;

namespace {

struct StressCase {
  const char* description;  ///< The element whose properties change is called x.
  std::vector<std::array<const char*, 3>> properties;  ///< each with two values
};

const std::array<StressCase, 11> stress_cases{{
    {"audioclassifier name=x ! audiolabelenc format=csv",
     {{"model", "default", "chu2008"},
      {"smoothing", "1", "3"},
      {"lookahead", "0", "2000000000"},
      {"post-messages", "true", "false"}}},
    {"auditoryspectrum ! clipfeatures ! audioclassifier name=x", {{"detail", "true", "false"}}},
    {"vad name=x ! audiolabelenc",
     {{"mode", "pass", "mute"}, {"threshold", "0.3", "0.7"}, {"method", "neural", "statistical"}}},
    {"audiosegmenter name=x", {{"threshold", "1", "2"}, {"method", "bic", "distance"}}},
    {"soundeventdetector name=x ! audioalarm rules=no-dog:1 ! labelgate labels=dog mode=duck",
     {{"threshold", "0.1", "0.9"}, {"min-gap", "0", "2000000000"}, {"labels", "dog", "dog,siren"}}},
    {"framefeatures name=x ! clipfeatures", {{"features", "zcr", "mfcc"}}},
    {"auditoryscope name=x ! video/x-raw,width=128,height=96,framerate=2/1",
     {{"duration", "2000000000", "4000000000"}}},
    {"noisereduce name=x", {{"method", "wiener", "power"}, {"delay", "4000000", "8000000"}}},
    {"vad ! sceneswitch name=x",
     {{"programme", "", "*"},
      {"ceiling", "-20", "-1"},
      {"programmes", "speech: volume", "manual-a: noisereduce"}}},
    {"vad ! labelgate name=x labels=non-speech",
     {{"labels", "non-speech", "speech,non-speech"}, {"pre-roll", "0", "500000000"}}},
    {"vad ! labelgate name=x videotestsrc ! x.sink_0 x.src_0 ! fakesink x.src",
     {{"labels", "non-speech", "speech,non-speech"}, {"post-roll", "0", "500000000"}}},
}};

}  // namespace

TEST_EACH(concurrent_property_seek_and_state_changes_post_no_error, stress_cases.size()) {
  const StressCase& stress_case = stress_cases[case_index];
  // There is no capsfilter: if it is stopped during its first events, GstBaseTransform returns an
  // error instead of GST_FLOW_FLUSHING.
  const auto pipeline = adopt_ref(GST_ELEMENT(gst_object_ref_sink(
      gst_parse_launch(fmt::format("audiotestsrc name=source wave=pink-noise ! {} ! fakesink",
                                   stress_case.description)
                           .c_str(),
                       nullptr))));
  const auto element = adopt_ref(gst_bin_get_by_name(GST_BIN(pipeline.get()), "x"));
  const auto source = adopt_ref(gst_bin_get_by_name(GST_BIN(pipeline.get()), "source"));
  std::atomic<int> buffer_count = 0;
  gst_pad_add_probe(
      GST_PAD(element->srcpads->data), GST_PAD_PROBE_TYPE_BUFFER,
      [](GstPad* /*pad*/, GstPadProbeInfo* /*info*/, gpointer count) {
        ++*static_cast<std::atomic<int>*>(count);
        return GST_PAD_PROBE_OK;
      },
      &buffer_count, nullptr);
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);

  // Seeking in a GstBaseSrc while it is being stopped is not thread-safe.
  std::mutex seek_state_mutex;
  int successful_seek_count = 0;
  const auto start_stress_thread = [](unsigned seed, auto action) {
    return std::jthread([=] {
      std::mt19937 rng(seed);
      for (int iteration = 0; iteration < 100; ++iteration) {
        action(rng);
        g_usleep(rng() % 4000);
      }
    });
  };
  {
    const auto property_thread = start_stress_thread(1, [&](std::mt19937& rng) {
      const auto& property = stress_case.properties[rng() % stress_case.properties.size()];
      gst_util_set_object_arg(G_OBJECT(element.get()), property[0], property[1 + rng() % 2]);
      gst_element_query(pipeline.get(), adopt_ref(gst_query_new_latency()).get());
      adopt_ref(gst_pad_query_caps(GST_PAD(element->sinkpads->data), nullptr));
    });
    const auto seek_thread = start_stress_thread(2, [&](std::mt19937& rng) {
      const std::scoped_lock lock(seek_state_mutex);
      successful_seek_count +=
          gst_element_seek_simple(source.get(), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                                  static_cast<gint64>(rng() % 100 * second));
    });
    const auto state_thread = start_stress_thread(3, [&](std::mt19937& rng) {
      const std::scoped_lock lock(seek_state_mutex);
      gst_element_set_state(pipeline.get(),
                            std::array{GST_STATE_READY, GST_STATE_PAUSED, GST_STATE_PLAYING,
                                       GST_STATE_PLAYING}[rng() % 4]);
    });
  }

  gst_element_set_state(pipeline.get(), GST_STATE_READY);
  CHECK(successful_seek_count > 0);
  if (const auto message =
          adopt_ref(gst_bus_pop_filtered(GST_ELEMENT_BUS(pipeline.get()), GST_MESSAGE_ERROR)))
    CHECK_EQ(adopt_ref(gst_structure_to_string(gst_message_get_structure(message.get()))).get(),
             "");
  g_object_set(source.get(), "num-buffers", 20, nullptr);
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  const auto final_message = adopt_ref(
      gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline.get()), 60 * second,
                                 static_cast<GstMessageType>(GST_MESSAGE_EOS | GST_MESSAGE_ERROR)));
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
  CHECK(final_message != nullptr && buffer_count > 0);
  GError* final_error = nullptr;
  if (GST_MESSAGE_TYPE(final_message.get()) == GST_MESSAGE_ERROR)
    gst_message_parse_error(final_message.get(), &final_error, nullptr);
  CHECK_EQ(final_error != nullptr ? final_error->message : "", "");
}
