// Drives elements synchronously from a test, and collects their output and messages.
#pragma once

#include <gst/check/gstharness.h>

#include <vector>

#include "common/buffer_map.hpp"
#include "common/pts_range.hpp"
#include "support/signals.hpp"
#include "support/test.hpp"

namespace earmark::test {

using gst::adopt_ref;
using gst::GstPtr;
using Buffers = std::vector<GstPtr<GstBuffer>>;
using Structures = std::vector<GstPtr<GstStructure>>;

constexpr GstClockTime ms = GST_MSECOND;
constexpr GstClockTime second = GST_SECOND;

std::string make_audio_caps(std::size_t sample_rate_hz = rate_hz, std::size_t channel_count = 1);

/// A gst-launch fragment in a harness, with a bus.
class ElementHarness {
 public:
  explicit ElementHarness(const std::string& description,
                          const std::string& caps = make_audio_caps());
  ElementHarness(const ElementHarness&) = delete;
  ElementHarness& operator=(const ElementHarness&) = delete;
  ~ElementHarness();

  GstHarness* get_gst_harness() const { return harness_; }
  void set_caps(const std::string& caps);
  /// Returns the caps on a pad of the first element from `factory_name`.
  std::string get_pad_caps(const char* factory_name, const char* pad_name) const;
  GstPtr<GstElement> find_element(const char* factory_name) const {
    return adopt_ref(gst_harness_find_element(harness_, factory_name));
  }
  /// Returns the value as gst-launch would take it.
  std::string get_property(const char* factory_name, const char* property) const;
  void set_property(const char* factory_name, const char* property, const std::string& value);

  /// Pushes float samples with timestamps from `next_pts`, or with none if that is
  /// GST_CLOCK_TIME_NONE.
  GstFlowReturn push(const Signal& signal, std::size_t frames_per_buffer = 1600);
  /// Also checks that there was no error.
  ElementHarness& push_and_send_eos(const Signal& signal, std::size_t frames_per_buffer = 1600);
  void send_event(GstEvent* event);
  void send_eos() { send_event(gst_event_new_eos()); }
  /// Sends the flush and segment events of a flushing seek to `position`.
  void simulate_seek(GstClockTime position, double playback_rate = 1);

  /// Returns all element messages so far whose structure is called `name`.
  Structures get_messages(const std::string& name);
  /// Returns the text of the first error message, or "".
  std::string get_error_message();
  /// Returns the text of each warning message so far, followed by a line feed.
  std::string get_warning_messages();
  /// Returns the TOC of each TOC message so far.
  const std::vector<GstPtr<GstToc>>& get_tocs();
  /// These return the output since the last call.
  Buffers pull_buffers();
  std::string pull_bytes();
  std::vector<GstPtr<GstEvent>> pull_events(GstEventType type);

  GstClockTime next_pts = 0;

 private:
  void read_bus();

  GstPtr<GstBus> bus_;
  GstHarness* harness_;
  GstAudioInfo audio_info_{};
  Structures messages_;
  std::string error_message_;
  std::string warning_messages_;
  std::vector<GstPtr<GstToc>> tocs_;
};

GstClockTime get_time_field(const GstPtr<GstStructure>& fields, const char* name);
GstClockTime get_end_time(const GstPtr<GstStructure>& fields);
std::string join_labels(const Structures& messages);
/// Returns every field of every message as text. Fails if `messages` is empty.
std::string serialise_messages(const Structures& messages);
/// The fields of the buffer's label meta.
GstPtr<GstStructure> copy_label_meta(const GstPtr<GstBuffer>& buffer);
std::string get_label(const GstPtr<GstStructure>& fields);
Signal concatenate_samples(const Buffers& buffers);

}  // namespace earmark::test
