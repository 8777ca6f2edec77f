// Builds the GstStructure of a label message, event or meta.
#include "common/label_structure_builder.hpp"

namespace earmark::gst {
namespace {

/// The field names are interned once, because a structure is built for every buffer.
struct FieldQuarks {
  GQuark timestamp = g_quark_from_static_string("timestamp");
  GQuark stream_time = g_quark_from_static_string("stream-time");
  GQuark running_time = g_quark_from_static_string("running-time");
  GQuark duration = g_quark_from_static_string("duration");
  GQuark label = g_quark_from_static_string("label");
  GQuark confidence = g_quark_from_static_string("confidence");
  GQuark labels = g_quark_from_static_string("labels");
  GQuark speech = g_quark_from_static_string("speech");
  GQuark is_final = g_quark_from_static_string("final");
};

const FieldQuarks& get_quarks() {
  static const FieldQuarks quarks;
  return quarks;
}

/// Copying a GValue that holds an interned string does not allocate.
void set_interned_string(GValue* value, const char* interned_string) {
  g_value_set_interned_string(value, interned_string);
}

/// For a fundamental `type`, this is equivalent to g_value_init, but avoids its type lookups.
template <typename Setter, typename T>
GValue make_plain_gvalue(GType type, Setter setter, T value) {
  GValue gvalue{type, {}};
  setter(&gvalue, value);
  return gvalue;
}

}  // namespace

template <typename Setter, typename T>
LabelStructureBuilder& LabelStructureBuilder::add_field(GQuark name, GType type, Setter setter,
                                                        T value) {
  fields_.at(field_count_++) = {name, make_plain_gvalue(type, setter, value)};
  return *this;
}

LabelStructureBuilder::LabelStructureBuilder(const char* name, const GstSegment& input_segment,
                                             PtsRange time_range)
    : structure_name_(name) {
  const PtsRange clipped_range = time_range.clip_start(input_segment);
  for (const auto& [quark, time] :
       {std::pair{get_quarks().timestamp, clipped_range.start},
        {get_quarks().stream_time, to_stream_time(input_segment, clipped_range.start)},
        {get_quarks().running_time,
         to_clock_time(to_running_time(input_segment, clipped_range.start))},
        {get_quarks().duration, clipped_range.get_duration()}}) {
    add_field(quark, G_TYPE_UINT64, g_value_set_uint64, time);
  }
}

LabelStructureBuilder& LabelStructureBuilder::set_label(const std::string& name,
                                                        double confidence) {
  label_ = g_intern_string(name.c_str());
  confidence_ = confidence;
  return add_field(get_quarks().label, G_TYPE_STRING, set_interned_string, label_)
      .add_field(get_quarks().confidence, G_TYPE_DOUBLE, g_value_set_double, confidence);
}

LabelStructureBuilder& LabelStructureBuilder::set_speech(bool is_speech) {
  return add_field(get_quarks().speech, G_TYPE_BOOLEAN, g_value_set_boolean, is_speech);
}

LabelStructureBuilder& LabelStructureBuilder::set_string(const char* name,
                                                         const std::string& value) {
  return add_field(g_quark_from_string(name), G_TYPE_STRING, set_interned_string,
                   g_intern_string(value.c_str()));
}

LabelStructureBuilder& LabelStructureBuilder::set_boolean(const char* name, bool value) {
  return add_field(g_quark_from_string(name), G_TYPE_BOOLEAN, g_value_set_boolean, value);
}

LabelStructureBuilder& LabelStructureBuilder::set_time(const char* name, Duration value) {
  return add_field(g_quark_from_string(name), G_TYPE_UINT64, g_value_set_uint64,
                   to_clock_time(value));
}

LabelStructureBuilder& LabelStructureBuilder::set_running_duration(const GstSegment& input_segment,
                                                                   PtsRange time_range) {
  const auto [start, end] = time_range.clip_start(input_segment);
  return set_time("running-duration",
                  to_running_time(input_segment, end) - to_running_time(input_segment, start));
}

LabelStructureBuilder& LabelStructureBuilder::set_score_arrays(
    const std::vector<std::string>& labels, const char* field_name, FloatSpan scores) {
  score_field_quark_ = g_quark_from_string(field_name);
  label_scores_.reserve(labels.size());
  for (std::size_t i = 0; i < labels.size(); ++i)
    label_scores_.emplace_back(g_intern_string(labels[i].c_str()), scores[i]);
  return *this;
}

GstStructure* LabelStructureBuilder::write_fields(GstStructure* structure) const {
  for (auto [name, value] : std::span(fields_).first(field_count_))
    gst_structure_id_take_value(structure, name, &value);
  if (score_field_quark_ == 0) return structure;
  for (const bool is_label_array : {true, false}) {
    GValue array = G_VALUE_INIT;
    gst_value_array_init(&array, static_cast<guint>(label_scores_.size()));
    for (const auto& [label, score] : label_scores_) {
      GValue value = is_label_array ? make_plain_gvalue(G_TYPE_STRING, set_interned_string, label)
                                    : make_plain_gvalue(G_TYPE_DOUBLE, g_value_set_double, score);
      gst_value_array_append_and_take_value(&array, &value);
    }
    gst_structure_id_take_value(structure,
                                is_label_array ? get_quarks().labels : score_field_quark_, &array);
  }
  return structure;
}

GstPtr<GstMessage> LabelStructureBuilder::make_message(GstElement* element) const {
  return adopt_ref(gst_message_new_element(GST_OBJECT(element), make_structure()));
}

GstPtr<GstEvent> LabelStructureBuilder::make_event() const {
  return adopt_ref(gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM, make_structure()));
}

void LabelStructureBuilder::attach_meta(GstPtr<GstBuffer>& buffer, bool is_final,
                                        ResultTier tier) const {
  buffer.reset(gst_buffer_make_writable(buffer.release()));
  GValue final_value = make_plain_gvalue(G_TYPE_BOOLEAN, g_value_set_boolean, is_final);
  gst_structure_id_take_value(write_fields(replace_label_meta(buffer.get(), tier)),
                              get_quarks().is_final, &final_value);
}

}  // namespace earmark::gst
