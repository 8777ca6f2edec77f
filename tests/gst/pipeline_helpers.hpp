// Runs whole pipelines in tests, and observes their pads.
#pragma once

#include <functional>

#include "element_harness.hpp"

namespace earmark::test {

GstPtr<GstElement> parse_pipeline(const std::string& description);
GstPtr<GstElement> find_element(const GstPtr<GstElement>& pipeline, const std::string& name);
/// `path` is ELEMENT.PAD, as in gst-launch.
GstPtr<GstPad> find_pad(const GstPtr<GstElement>& pipeline, const std::string& path);

/// Calls a function for each buffer and event that passes a pad.
class PadProbe {
 public:
  using Callback = std::function<void(GstPadProbeInfo*)>;

  PadProbe(const GstPtr<GstElement>& pipeline, const std::string& pad_path, Callback callback);
  PadProbe(const PadProbe&) = delete;
  PadProbe& operator=(const PadProbe&) = delete;
  ~PadProbe() { gst_pad_remove_probe(pad_.get(), probe_id_); }

 private:
  Callback callback_;
  GstPtr<GstPad> pad_;
  gulong probe_id_;
};

// These fail on an error message or a timeout.

/// Returns the next element message, or null at EOS.
GstPtr<GstStructure> wait_for_message(const GstPtr<GstElement>& pipeline);
/// These two return the element messages before EOS as text.
std::string wait_for_eos(const GstPtr<GstElement>& pipeline);
std::string run_until_eos(const GstPtr<GstElement>& pipeline);

}  // namespace earmark::test
