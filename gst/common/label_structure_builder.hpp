// Builds the GstStructure of a label message, event or meta.
#pragma once

#include <array>
#include <vector>

#include "base/row_buffer.hpp"
#include "common/gst_ptr.hpp"
#include "common/labelled_stream.hpp"

namespace earmark::gst {

/// Collects fields, and writes them into any number of messages, events or metas.
class LabelStructureBuilder {
 public:
  /// Sets the fields `timestamp`, `stream-time`, `running-time` and `duration` from `time_range`.
  LabelStructureBuilder(const char* name, const GstSegment& input_segment, PtsRange time_range);

  LabelStructureBuilder& set_label(const std::string& name, double confidence);
  LabelStructureBuilder& set_speech(bool is_speech);
  LabelStructureBuilder& set_string(const char* name, const std::string& value);
  LabelStructureBuilder& set_boolean(const char* name, bool value);
  LabelStructureBuilder& set_time(const char* name, Duration value);
  /// Sets `running-duration`, from the constructor's arguments.
  LabelStructureBuilder& set_running_duration(const GstSegment& input_segment, PtsRange time_range);
  /// Sets the array `labels`, and a parallel array of doubles named `field_name`.
  LabelStructureBuilder& set_score_arrays(const std::vector<std::string>& labels,
                                          const char* field_name, FloatSpan scores);

  /// Empty unless set_label() was called.
  std::string_view get_label() const { return label_; }
  double get_confidence() const { return confidence_; }

  /// The caller owns the result.
  GstStructure* make_structure() const {
    return write_fields(gst_structure_new_empty(structure_name_));
  }
  GstPtr<GstMessage> make_message(GstElement* element) const;
  void post_message(GstElement* element) const {
    gst_element_post_message(element, make_message(element).release());
  }
  GstPtr<GstEvent> make_event() const;
  /// Makes `buffer` writable, which never copies its samples, and replaces its label meta. The meta
  /// also gets the field `final`.
  void attach_meta(GstPtr<GstBuffer>& buffer, bool is_final,
                   ResultTier tier = ResultTier::classes) const;

 private:
  template <typename Setter, typename T>
  LabelStructureBuilder& add_field(GQuark name, GType type, Setter setter, T value);
  GstStructure* write_fields(GstStructure* structure) const;

  const char* structure_name_;
  /// These values own no memory, so that adding a field does not allocate.
  std::array<std::pair<GQuark, GValue>, 8> fields_{};
  std::size_t field_count_ = 0;
  const char* label_ = "";
  double confidence_ = 0;
  GQuark score_field_quark_ = 0;
  std::vector<std::pair<const char*, double>> label_scores_;
};

}  // namespace earmark::gst
