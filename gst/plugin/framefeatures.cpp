// framefeatures: audio in, named short-time features of each frame out. They are MFCCs by default.
//
//     gst-launch-1.0 filesrc location=talk.ogg ! decodebin ! framefeatures features=zcr,pitch !
//         audiofeatureenc ! filesink location=frames.csv
#include "common/feature_element.hpp"

#include "model/named_recipes.hpp"

namespace earmark::gst {
namespace {

std::unique_ptr<Element> create_element(GstElement* element) {
  return std::make_unique<FeatureElement>(
      element, FeatureElement::Config{.output_kind = FeatureKind::frames,
                                      .has_reference_recipe = true,
                                      .fallback_recipe = make_mfcc_recipe()});
}

const bool is_registered = register_element({
    .name = "framefeatures",
    .long_name = "Frame features",
    .classification = "Filter/Analyzer/Audio",
    .description =
        "Measures short-time features of audio, such as MFCCs, pitch and linear prediction",
    .sink_caps = make_audio_template_caps(),
    .src_caps = make_feature_template_caps("frames"),
    .get_parameters =
        [] {
          return make_automatic(
                     get_stage_parameters(FeatureKind::audio, FeatureKind::frames),
                     "the recipe's or the model's, or else one that suits the features") +
                 FeatureElement::get_reference_parameters() +
                 ParameterSpecs{make_channel_parameter()};
        },
    .factory = create_element,
});

}  // namespace
}  // namespace earmark::gst
