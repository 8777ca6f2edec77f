// The caps of feature streams: rows of native 32-bit floats, the last of which is the energy.
//
//     application/x-earmark-features, kind=spectrum, width=121, hop=10000000, spectrum=fft2, ...
#pragma once

#include <string>
#include <vector>

#include "common/gst_ptr.hpp"
#include "common/pts_range.hpp"
#include "model/recipe.hpp"

namespace earmark::gst {

constexpr const char* feature_media_type = "application/x-earmark-features";

/// These two return caps strings for pad templates.
std::string make_audio_template_caps();
std::string make_feature_template_caps(
    const std::string& allowed_kinds = "{ spectrum, frames, clips }");

/// The contents of feature caps.
struct FeatureType {
  /// Throws unless `structure` has valid `kind`, `width`, `hop` and `columns` fields.
  static FeatureType from_caps(const GstStructure* structure);
  /// Returns the type of the rows of `kind` that `recipe` produces.
  static FeatureType from_recipe(const Settings& recipe, const Weights& weights, FeatureKind kind);

  GstPtr<GstCaps> to_caps() const;
  /// Throws if this differs from `expected`. The error names the field and both values.
  void require_equal(const FeatureType& expected) const;
  bool operator==(const FeatureType&) const = default;

  FeatureKind kind = FeatureKind::audio;
  RowFormat format;
  /// The settings of the stages up to `kind`. If one is a network, `weights` is its weights' hash.
  Settings recipe;
  /// The names of all columns but the last, which the field `columns` calls `energy`.
  std::vector<std::string> feature_names;
};

/// Returns the recipe settings that have fixed values in `structure`.
Settings parse_caps_recipe(const GstStructure* structure);

/// Moves the intersection with `preferred_caps` to the front of an answered caps query's result.
void prioritise_caps(GstQuery* query, GstCaps* preferred_caps);

}  // namespace earmark::gst
