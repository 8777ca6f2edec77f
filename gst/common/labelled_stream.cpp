// Names and reads the annotations of a labelled stream: a meta on each buffer, and segment events.
#include "common/labelled_stream.hpp"

#include <fmt/ranges.h>

#include <array>

#include "base/algorithms.hpp"
#include "common/error_messages.hpp"
#include "common/pad_helpers.hpp"
#include "formats/programmes.hpp"

namespace earmark::gst {
namespace {

constexpr const char* labels_query_name = "earmark-labels";
constexpr const char* any_tier_name = "any";

struct TierDescription {
  const char* name;
  const char* meta_name;
  const char* element_names;
};

/// In the order of ResultTier.
constexpr std::array<TierDescription, 2> tier_descriptions{{
    {"classes", label_meta_name, "audioclassifier or vad"},
    {"events", event_meta_name, "soundeventdetector"},
}};

const TierDescription& describe_tier(ResultTier tier) {
  return tier_descriptions.at(static_cast<std::size_t>(tier));
}

const GstMetaInfo* get_label_meta_info(ResultTier tier) {
  static const auto infos = transform_to<std::vector<const GstMetaInfo*>>(
      tier_descriptions,
      [](const auto& description) { return gst_meta_get_info(description.meta_name); });
  return infos[static_cast<std::size_t>(tier)];
}

GstCustomMeta* find_label_meta(GstBuffer* buffer, ResultTier tier) {
  return reinterpret_cast<GstCustomMeta*>(
      gst_buffer_get_meta(buffer, get_label_meta_info(tier)->api));
}

/// Adapters and encoders copy the metas of all the buffers that they join, in order. Each copy
/// replaces the previous one, so that a buffer has only the latest label.
template <ResultTier tier>
gboolean transform_label_meta(GstBuffer* destination, GstCustomMeta* meta, GstBuffer* source,
                              GQuark type, gpointer /*data*/, gpointer /*user_data*/) {
  if (!GST_META_TRANSFORM_IS_COPY(type)) return FALSE;
  if (destination == source) return TRUE;
  const auto copy_field = +[](GQuark name, const GValue* value, gpointer structure) -> gboolean {
    gst_structure_id_set_value(static_cast<GstStructure*>(structure), name, value);
    return TRUE;
  };
  return gst_structure_foreach(gst_custom_meta_get_structure(meta), copy_field,
                               replace_label_meta(destination, tier));
}

/// Returns null if no element upstream of `sink_pad` answers.
GstPtr<GstQuery> send_labels_query(GstPad* sink_pad, const char* tier_name) {
  auto query = adopt_ref(gst_query_new_custom(
      GST_QUERY_CUSTOM,
      gst_structure_new(labels_query_name, "tier", G_TYPE_STRING, tier_name, nullptr)));
  if (!gst_pad_peer_query(sink_pad, query.get())) query.reset();
  return query;
}

std::string_view get_query_tier_name(GstQuery* query) {
  const char* name = gst_structure_get_string(gst_query_get_structure(query), "tier");
  return name != nullptr ? name : describe_tier(ResultTier::classes).name;
}

}  // namespace

void register_label_meta_and_tags() {
  // Converters and encoders keep only the metas that have no tags.
  std::array<const char*, 1> no_tags{};
  gst_meta_register_custom(label_meta_name, no_tags.data(),
                           transform_label_meta<ResultTier::classes>, nullptr, nullptr);
  gst_meta_register_custom(event_meta_name, no_tags.data(),
                           transform_label_meta<ResultTier::events>, nullptr, nullptr);
  gst_tag_register_static(event_tag_name, GST_TAG_FLAG_META, G_TYPE_STRING, "sound event",
                          "The current sound events", gst_tag_merge_strings_with_comma);
  gst_tag_register_static(class_tag_name, GST_TAG_FLAG_META, G_TYPE_STRING, "audio class",
                          "The current class of the audio", nullptr);
  gst_tag_register_static(confidence_tag_name, GST_TAG_FLAG_META, G_TYPE_DOUBLE,
                          "audio class confidence", "The probability of that class", nullptr);
}

GstStructure* replace_label_meta(GstBuffer* buffer, ResultTier tier) {
  if (GstCustomMeta* existing_meta = find_label_meta(buffer, tier))
    gst_buffer_remove_meta(buffer, &existing_meta->meta);
  return gst_custom_meta_get_structure(reinterpret_cast<GstCustomMeta*>(
      gst_buffer_add_meta(buffer, get_label_meta_info(tier), nullptr)));
}

const GstStructure* get_label_meta(GstBuffer* buffer, ResultTier tier) {
  GstCustomMeta* meta = find_label_meta(buffer, tier);
  return meta != nullptr ? gst_custom_meta_get_structure(meta) : nullptr;
}

std::string_view get_label_name(const GstStructure* structure) {
  const char* name = structure != nullptr ? gst_structure_get_string(structure, "label") : nullptr;
  return name != nullptr ? name : "";
}

Label parse_label(const GstStructure* structure) {
  Label label{std::string(get_label_name(structure))};
  if (!label.name.empty()) gst_structure_get_double(structure, "confidence", &label.confidence);
  return label;
}

void for_each_score(const GstStructure* structure,
                    const std::function<void(std::string_view label, double score)>& callback) {
  if (structure == nullptr) return;
  const GValue* labels = gst_structure_get_value(structure, "labels");
  const GValue* scores = gst_structure_get_value(structure, "scores");
  gboolean is_final = FALSE;
  gst_structure_get_boolean(structure, "final", &is_final);
  if (is_final || labels == nullptr || scores == nullptr) {
    if (const Label label = parse_label(structure); !label.name.empty()) callback(label.name, 1);
    return;
  }
  for (guint i = 0; i < gst_value_array_get_size(scores); ++i)
    callback(g_value_get_string(gst_value_array_get_value(labels, i)),
             g_value_get_double(gst_value_array_get_value(scores, i)));
}

Segment parse_label_event(GstEvent* event, const GstStructure* fields) {
  const GstStructure* structure = fields != nullptr ? fields : gst_event_get_structure(event);
  guint64 running_time = 0;
  guint64 running_duration = 0;
  gst_structure_get_uint64(structure, "running-time", &running_time);
  gst_structure_get_uint64(structure, "running-duration", &running_duration);
  const Duration start =
      to_duration(running_time) + Duration{gst_event_get_running_time_offset(event)};
  const auto [label, confidence] = parse_label(structure);
  return {std::max(start, Duration{}), std::max(start + to_duration(running_duration), Duration{}),
          label, confidence};
}

bool is_label_event(GstEvent* event) {
  return GST_EVENT_TYPE(event) == GST_EVENT_CUSTOM_DOWNSTREAM &&
         (gst_event_has_name(event, segment_event_name) ||
          gst_event_has_name(event, segment_start_event_name));
}

const GstStructure* LabelMetaReader::read_meta(GstBuffer* buffer, const char* element_name,
                                               const char* error_suffix) {
  const GstStructure* meta = read_optional_meta(buffer);
  if (!has_read_meta()) {
    throw Error("buffer has no {}: put {} before {}{}", describe_tier(tier_).meta_name,
                describe_tier(tier_).element_names, element_name, error_suffix);
  }
  return meta;
}

const GstStructure* LabelMetaReader::read_optional_meta(GstBuffer* buffer) {
  const GstStructure* meta = get_label_meta(buffer, tier_);
  if (meta != nullptr && !has_read_meta()) std::atomic_ref(has_read_meta_).store(true);
  return meta;
}

std::optional<std::vector<std::string>> query_upstream_labels(GstPad* sink_pad, ResultTier tier) {
  const auto query = send_labels_query(sink_pad, describe_tier(tier).name);
  const GValue* array =
      query ? gst_structure_get_value(gst_query_get_structure(query.get()), "labels") : nullptr;
  if (array == nullptr) return std::nullopt;
  std::vector<std::string> labels(gst_value_array_get_size(array));
  for (guint i = 0; i < labels.size(); ++i)
    labels[i] = g_value_get_string(gst_value_array_get_value(array, i));
  return labels;
}

ResultTier query_nearest_tier(GstPad* sink_pad) {
  const auto query = send_labels_query(sink_pad, any_tier_name);
  return query && get_query_tier_name(query.get()) == describe_tier(ResultTier::events).name
             ? ResultTier::events
             : ResultTier::classes;
}

bool is_labels_query(GstQuery* query, ResultTier tier) {
  return is_custom_query(query, labels_query_name) &&
         (get_query_tier_name(query) == any_tier_name ||
          get_query_tier_name(query) == describe_tier(tier).name);
}

bool answer_labels_query(GstQuery* query, const std::vector<std::string>& labels, ResultTier tier) {
  gst_structure_set(gst_query_writable_structure(query), "tier", G_TYPE_STRING,
                    describe_tier(tier).name, nullptr);
  GValue array = G_VALUE_INIT;
  gst_value_array_init(&array, static_cast<guint>(labels.size()));
  for (const std::string& label : labels) {
    GValue value = G_VALUE_INIT;
    g_value_set_string(g_value_init(&value, G_TYPE_STRING), label.c_str());
    gst_value_array_append_and_take_value(&array, &value);
  }
  gst_structure_take_value(gst_query_writable_structure(query), "labels", &array);
  return true;
}

void require_upstream_label(const std::vector<std::string>& upstream_labels,
                            const std::string& label, const std::string& subject) {
  if (std::ranges::count(upstream_labels, make_label_key(label), make_label_key) > 0) return;
  throw SettingsError("{} {:?}, but the labels upstream are: {}", subject, label,
                      fmt::join(upstream_labels, ", "));
}

}  // namespace earmark::gst
