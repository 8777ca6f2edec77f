// auditoryspectrum: audio in, a spectrum for each frame out.
//
// A property that is not set follows the model downstream, or else has the value in Chu's thesis.
//
//     gst-launch-1.0 -m filesrc location=talk.ogg ! decodebin ! auditoryspectrum !
//         clipfeatures ! audioclassifier ! fakesink
#include "common/feature_element.hpp"

namespace earmark::gst {
namespace {

std::unique_ptr<Element> create_element(GstElement* element) {
  return std::make_unique<FeatureElement>(
      element, FeatureElement::Config{.output_kind = FeatureKind::spectrum});
}

const bool is_registered = register_element({
    .name = "auditoryspectrum",
    .long_name = "Auditory spectrum",
    .classification = "Filter/Analyzer/Audio",
    .description = "Turns audio into frames of a noise-robust auditory spectrum",
    .sink_caps = make_audio_template_caps(),
    .src_caps = make_feature_template_caps("spectrum"),
    .get_parameters =
        [] {
          return make_automatic(get_stage_parameters(FeatureKind::audio, FeatureKind::spectrum),
                                "the model's, or else Chu's") +
                 ParameterSpecs{make_channel_parameter()};
        },
    .factory = create_element,
    .method_parameter_name = "spectrum",
});

}  // namespace
}  // namespace earmark::gst
