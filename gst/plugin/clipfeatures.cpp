// clipfeatures: spectrum frames or frame features in, one vector for each clip out.
//
//     gst-launch-1.0 filesrc location=talk.ogg ! decodebin ! auditoryspectrum !
//         clipfeatures model=default ! audiofeatureenc ! filesink location=clips.csv
#include "common/feature_element.hpp"

namespace earmark::gst {
namespace {

std::unique_ptr<Element> create_element(GstElement* element) {
  return std::make_unique<FeatureElement>(
      element,
      FeatureElement::Config{.output_kind = FeatureKind::clips, .has_reference_recipe = true});
}

const bool is_registered = register_element({
    .name = "clipfeatures",
    .long_name = "Clip features",
    .classification = "Filter/Analyzer/Audio",
    .description = "Pools features of spectrum frames into one vector for each clip",
    .sink_caps = make_feature_template_caps("{ spectrum, frames }"),
    .src_caps = make_feature_template_caps("clips"),
    .get_parameters =
        [] {
          return make_automatic(get_stage_parameters(FeatureKind::spectrum, FeatureKind::clips),
                                "the recipe's or the model's, or else Chu's") +
                 FeatureElement::get_reference_parameters();
        },
    .factory = create_element,
});

}  // namespace
}  // namespace earmark::gst
