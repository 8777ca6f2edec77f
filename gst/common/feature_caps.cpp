// The caps of feature streams: rows of native 32-bit floats, the last of which is the energy.
#include "common/feature_caps.hpp"

#include <fmt/ranges.h>

#include "base/text.hpp"
#include "features/frame_features.hpp"
#include "model/feature_extractor.hpp"

namespace earmark::gst {
namespace {

constexpr std::array<const char*, 4> kind_names{"audio", "spectrum", "frames", "clips"};

const ParameterSpecs& get_caps_parameters() {
  static const ParameterSpecs parameters =
      get_stage_parameters(FeatureKind::audio, FeatureKind::clips) +
      ParameterSpecs{{"weights", ValueType::text, "", 0, 0, ""}};
  return parameters;
}

std::string format_columns(const FeatureType& type) {
  return fmt::format("{} energy", fmt::join(type.feature_names, " "));
}

}  // namespace

std::string make_audio_template_caps() {
  return GST_AUDIO_CAPS_MAKE(GST_AUDIO_FORMATS_ALL) ", layout = { interleaved, non-interleaved }";
}

std::string make_feature_template_caps(const std::string& allowed_kinds) {
  return fmt::format("{}, kind = {}", feature_media_type, allowed_kinds);
}

Settings parse_caps_recipe(const GstStructure* structure) {
  Settings recipe;
  for (const ParameterSpec& parameter : get_caps_parameters()) {
    const GValue* value = gst_structure_get_value(structure, parameter.name.c_str());
    if (value == nullptr) continue;
    if (G_VALUE_HOLDS_DOUBLE(value)) recipe.set_value(parameter.name, g_value_get_double(value));
    if (G_VALUE_HOLDS_INT(value)) recipe.set_value(parameter.name, 1.0 * g_value_get_int(value));
    if (G_VALUE_HOLDS_STRING(value) && g_value_get_string(value) != nullptr) {
      recipe.set_value(parameter.name, g_value_get_string(value));
    }
  }
  return recipe;
}

FeatureType FeatureType::from_caps(const GstStructure* structure) {
  const char* kind_name = gst_structure_get_string(structure, "kind");
  const auto* match = std::find(kind_names.begin() + 1, kind_names.end(),
                                std::string_view(kind_name != nullptr ? kind_name : ""));
  int column_count = 0;
  guint64 hop = 0;
  const char* columns_field = gst_structure_get_string(structure, "columns");
  if (match == kind_names.end() || columns_field == nullptr ||
      !gst_structure_get_int(structure, "width", &column_count) || column_count < 2 ||
      !gst_structure_get_uint64(structure, "hop", &hop) || hop == 0 || hop > 3600 * GST_SECOND) {
    throw Error("feature caps need kind, columns, width >= 2 and 0 < hop <= 1 hour, but are: {}",
                adopt_ref(gst_structure_to_string(structure)).get());
  }
  std::vector<std::string> feature_names = split_and_trim(columns_field, ' ');
  // An application may omit the name of the last column.
  if (std::ssize(feature_names) == column_count) feature_names.pop_back();
  return {static_cast<FeatureKind>(match - kind_names.begin()),
          {static_cast<std::size_t>(column_count), to_duration(hop)},
          parse_caps_recipe(structure),
          std::move(feature_names)};
}

FeatureType FeatureType::from_recipe(const Settings& recipe, const Weights& weights,
                                     FeatureKind kind) {
  const FeatureExtractor extractor(recipe, weights, FeatureKind::audio, kind);
  FeatureType type{kind,
                   extractor.get_format(kind),
                   resolve_stage_settings(FeatureKind::audio, kind, recipe),
                   {}};
  for (const Column& column : extractor.get_columns()) type.feature_names.push_back(column.name);
  if (uses_network(type.recipe)) type.recipe.set_value("weights", compute_network_hash(weights));
  return type;
}

GstPtr<GstCaps> FeatureType::to_caps() const {
  auto caps = adopt_ref(gst_caps_new_simple(
      feature_media_type, "kind", G_TYPE_STRING, kind_names.at(static_cast<std::size_t>(kind)),
      "width", G_TYPE_INT, static_cast<int>(format.column_count), "hop", G_TYPE_UINT64,
      to_clock_time(format.hop), nullptr));
  for (const ParameterSpec& parameter : get_caps_parameters()) {
    const std::string& name = parameter.name;
    if (!recipe.has_key(name)) continue;
    const auto set_field = [&](GType type, auto value) {
      gst_caps_set_simple(caps.get(), name.c_str(), type, value, nullptr);
    };
    if (parameter.is_text()) {
      set_field(G_TYPE_STRING, recipe.get_text(name).c_str());
    } else if (parameter.type == ValueType::count) {
      set_field(G_TYPE_INT, static_cast<int>(recipe.get_number(name)));
    } else {
      set_field(G_TYPE_DOUBLE, recipe.get_number(name));
    }
  }
  gst_caps_set_simple(caps.get(), "columns", G_TYPE_STRING, format_columns(*this).c_str(), nullptr);
  return caps;
}

void FeatureType::require_equal(const FeatureType& expected) const {
  for (const ParameterSpec& parameter : get_caps_parameters()) {
    const auto format_setting = [&](const Settings& settings) {
      return settings.has_key(parameter.name) ? to_string(settings.get_value(parameter.name))
                                              : "(none)";
    };
    if (format_setting(recipe) != format_setting(expected.recipe)) {
      throw Error("the features have {0}={1}, but the model needs {0}={2}", parameter.name,
                  format_setting(recipe), format_setting(expected.recipe));
    }
  }
  if (*this != expected) {
    throw Error(
        "feature caps have width={}, hop={}, columns={:?}, expected width={}, hop={}, columns={:?} "
        "for their recipe",
        format.column_count, format.hop.count(), format_columns(*this),
        expected.format.column_count, expected.format.hop.count(), format_columns(expected));
  }
}

void prioritise_caps(GstQuery* query, GstCaps* preferred_caps) {
  GstCaps* allowed_caps = nullptr;
  gst_query_parse_caps_result(query, &allowed_caps);
  auto ordered_caps =
      adopt_ref(gst_caps_intersect_full(preferred_caps, allowed_caps, GST_CAPS_INTERSECT_FIRST));
  ordered_caps.reset(gst_caps_merge(ordered_caps.release(), gst_caps_ref(allowed_caps)));
  gst_query_set_caps_result(query, ordered_caps.get());
}

}  // namespace earmark::gst
