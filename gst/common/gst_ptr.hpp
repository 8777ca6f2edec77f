// Owning pointers to GLib's and GStreamer's objects.
#pragma once

#include <gst/audio/audio.h>
#include <gst/gst.h>

#include <memory>

#include "base/glib_handles.hpp"

namespace earmark::gst {

struct GstDeleter : GlibDeleter {
  using GlibDeleter::operator();
  void operator()(GstAudioConverter* converter) const { gst_audio_converter_free(converter); }
  void operator()(GstBuffer* buffer) const { gst_buffer_unref(buffer); }
  void operator()(GstBus* bus) const { gst_object_unref(bus); }
  void operator()(GstCaps* caps) const { gst_caps_unref(caps); }
  void operator()(GstClock* clock) const { gst_object_unref(clock); }
  void operator()(GstElement* element) const { gst_object_unref(element); }
  void operator()(GstEvent* event) const { gst_event_unref(event); }
  void operator()(GstMessage* message) const { gst_message_unref(message); }
  void operator()(GstPad* pad) const { gst_object_unref(pad); }
  void operator()(GstQuery* query) const { gst_query_unref(query); }
  void operator()(GstSample* sample) const { gst_sample_unref(sample); }
  void operator()(GstStructure* structure) const { gst_structure_free(structure); }
  void operator()(GstTagList* tags) const { gst_tag_list_unref(tags); }
  void operator()(GstToc* toc) const { gst_toc_unref(toc); }
};

template <typename T>
using GstPtr = std::unique_ptr<T, GstDeleter>;

/// Takes ownership of the caller's reference to `pointer`, which may be null.
template <typename T>
GstPtr<T> adopt_ref(T* pointer) {
  return GstPtr<T>(pointer);
}

}  // namespace earmark::gst
