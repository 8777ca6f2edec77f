// Tests of the negotiation of feature caps, and of property changes while playing.
#include <algorithm>

#include "element_harness.hpp"

using namespace earmark;
using namespace earmark::test;

namespace {

std::string negotiate_output_caps(const std::string& description) {
  ElementHarness harness(description);
  harness.push_and_send_eos(load_speech(0.1));
  return adopt_ref(
             gst_caps_to_string(
                 adopt_ref(gst_pad_get_current_caps(harness.get_gst_harness()->sinkpad)).get()))
      .get();
}

std::string run_expecting_error(const std::string& description) {
  ElementHarness harness(description);
  CHECK(harness.push(load_speech(1.5)) != GST_FLOW_OK);
  return harness.get_error_message();
}

}  // namespace

TEST(feature_caps_default_to_chu2008_recipe_without_downstream_model) {
  CHECK_CONTAINS(
      negotiate_output_caps("auditoryspectrum"),
      "kind=(string)spectrum, width=(int)121, hop=(guint64)10000000, spectrum=(string)fft2");
  CHECK_EQ(negotiate_output_caps("auditoryspectrum ! clipfeatures"),
           negotiate_output_caps("auditoryspectrum ! clipfeatures model=chu2008"));
  const std::string clip_caps = negotiate_output_caps("auditoryspectrum slow=0.25 ! clipfeatures");
  CHECK_CONTAINS(clip_caps, "kind=(string)clips, width=(int)27, hop=(guint64)1000000000");
  CHECK_CONTAINS(clip_caps, "slow=(double)0.25");
}

TEST(feature_caps_name_each_column) {
  for (const char* description : {"auditoryspectrum", "framefeatures features=energy,zcr deltas=1",
                                  "framefeatures ! clipfeatures model=default"}) {
    const auto caps = adopt_ref(gst_caps_from_string(negotiate_output_caps(description).c_str()));
    const GstStructure* structure = gst_caps_get_structure(caps.get(), 0);
    int column_count = 0;
    CHECK(gst_structure_get_int(structure, "width", &column_count));
    const std::string column_names = gst_structure_get_string(structure, "columns");
    CHECK_EQ(std::ranges::count(column_names, ' ') + 1, column_count);
    CHECK(column_names.ends_with(" energy"));
  }
}

TEST(audiofeatureenc_writes_one_energy_column_whether_or_not_caps_name_it) {
  for (const char* column_names : {"a b", "a b energy"}) {
    ElementHarness harness(
        "audiofeatureenc",
        fmt::format(
            "application/"
            "x-earmark-features,kind=frames,width=3,hop=(guint64)10000000,columns=(string)\"{}\"",
            column_names));
    gst_harness_push(harness.get_gst_harness(),
                     gst::make_buffer(std::span<const float>(Signal{1, 2, 3})).release());
    CHECK_EQ(harness.pull_bytes(), "time,a,b,energy\n0.000,1,2,3\n");
  }
}

TEST(model_recipe_fills_feature_settings_not_set_by_properties) {
  for (const char* description :
       {"auditoryspectrum ! identity ! clipfeatures ! identity ! audioclassifier",
        "auditoryspectrum ! clipfeatures model=default"}) {
    CHECK_CONTAINS(negotiate_output_caps(description), "spectrum=(string)bands");
    CHECK_CONTAINS(negotiate_output_caps(description), "weights=(string)");
  }
  CHECK_CONTAINS(
      negotiate_output_caps("auditoryspectrum ! clipfeatures model=default clip-length=1000000000"),
      "clip-length=(double)1, clip-hop=(double)0.2");
}

TEST(clipfeatures_recipe_property_configures_upstream_spectrum) {
  const std::string caps =
      negotiate_output_caps("auditoryspectrum ! clipfeatures recipe=mfcc-cms coefficients=5");
  for (const char* expected_field : {"width=(int)11", "spectrum=(string)mel", "cms=(double)10"})
    CHECK_CONTAINS(caps, expected_field);
  CHECK_CONTAINS(negotiate_output_caps("framefeatures ! clipfeatures recipe=spec-fft2"),
                 "spectrum=(string)fft2");
  CHECK_CONTAINS(negotiate_output_caps("auditoryspectrum ! clipfeatures features=network,flux"),
                 "weights=(string)");
}

TEST(conflicting_feature_setting_error_names_actual_and_required_values) {
  CHECK_EQ(run_expecting_error(
               "auditoryspectrum slow=0.25 ! clipfeatures ! audioclassifier model=chu2008"),
           "the features have slow=0.25, but the model needs slow=0.5");
  CHECK_EQ(run_expecting_error("auditoryspectrum method=fft2 ! clipfeatures ! audioclassifier"),
           "the features have spectrum=fft2, but the network needs spectrum=bands");
}

TEST(invalid_element_configurations_post_errors_that_name_the_cause) {
  CHECK_CONTAINS(run_expecting_error("vad channel=2"), "no channel 2");
  CHECK_CONTAINS(run_expecting_error("auditoryspectrum method=mel ! clipfeatures features=network"),
                 "needs spectrum=bands");
  CHECK_CONTAINS(run_expecting_error("audiolabelenc"), "put audioclassifier or vad before");
  CHECK_CONTAINS(run_expecting_error("auditoryspectrum ! audiofeatureenc format=npy"),
                 "a sink that can seek");
}

TEST_EACH(audioclassifier_decisions_stay_contiguous_across_runtime_model_change, 2) {
  ElementHarness harness(case_index == 0 ? "audioclassifier"
                                         : "auditoryspectrum ! clipfeatures ! audioclassifier");
  harness.push(load_speech(2));
  harness.set_property("audioclassifier", "model", "chu2008");
  harness.push(load_speech(3));
  CHECK_EQ(get_time_field(harness.get_messages("audioclassifier").back(), "duration"), second);
  harness.set_property("audioclassifier", "model", "default");
  const Structures decisions =
      harness.push_and_send_eos(load_speech(2)).get_messages("audioclassifier");
  CHECK_EQ(decisions.size(), 10 + 3 + 10);
  for (std::size_t i = 1; i < decisions.size(); ++i) {
    CHECK_EQ(get_time_field(decisions[i], "timestamp"), get_end_time(decisions[i - 1]));
  }
}

TEST(audioclassifier_restores_model_property_if_upstream_does_not_renegotiate) {
  ElementHarness harness(
      "audioclassifier",
      ElementHarness("framefeatures ! audioclassifier").get_pad_caps("framefeatures", "src"));
  const Buffers frames = ElementHarness("framefeatures model=default")
                             .push_and_send_eos(make_silence(32))
                             .pull_buffers();
  for (const auto& buffer : frames) {
    CHECK(gst_harness_push(harness.get_gst_harness(), gst_buffer_ref(buffer.get())) == GST_FLOW_OK);
    if (buffer == frames.front()) harness.set_property("audioclassifier", "model", "chu2008");
  }
  CHECK_CONTAINS(harness.get_warning_messages(), "no features for model=chu2008 within 30 s");
  CHECK_EQ(harness.get_property("audioclassifier", "model"), "default");
}

TEST(runtime_threshold_and_silence_floor_updates_change_labels) {
  ElementHarness harness("vad ! audioclassifier");
  harness.push(load_speech(1));
  harness.set_property("vad", "threshold", "1");
  harness.set_property("audioclassifier", "silence-floor", "0");
  harness.set_property("audioclassifier", "smoothing", "0");
  harness.push_and_send_eos(load_speech(1));
  CHECK_EQ(get_label(harness.get_messages("vad").back()), "non-speech");
  CHECK_NEAR(1.0 * get_time_field(harness.get_messages("vad").back(), "timestamp") / second, 1,
             0.05);
  CHECK_EQ(get_label(harness.get_messages("audioclassifier").back()), "silence");
}

TEST(runtime_smoothing_update_changes_the_time_of_the_first_new_decision) {
  const auto find_first_music_pts = [](const char* smoothing) {
    ElementHarness harness("audioclassifier");
    harness.push(load_speech(3));
    harness.set_property("audioclassifier", "smoothing", smoothing);
    for (const auto& decision :
         harness.push_and_send_eos(load_music(6)).get_messages("audioclassifier")) {
      if (get_label(decision) == "music" && get_time_field(decision, "timestamp") >= 3 * second)
        return get_time_field(decision, "timestamp");
    }
    return GST_CLOCK_TIME_NONE;
  };
  CHECK(find_first_music_pts("0") <= 4500 * ms);
  CHECK(find_first_music_pts("20") > find_first_music_pts("0"));
}

TEST_EACH(runtime_property_updates_do_not_change_segments, 2) {
  const auto [element, property] = std::array{
      std::pair{"vad", "threshold"}, std::pair{"audioclassifier", "smoothing"}}[case_index];
  const Signal signal = make_four_class_signal();
  ElementHarness reference_harness(fmt::format("{} {}=0.5", element, property));
  ElementHarness updated_harness(element);
  for (std::size_t i = 0; i < signal.size(); i += 1600) {
    updated_harness.set_property(element, property, i % 3200 == 0 ? "0.5" : "0.500000001");
    updated_harness.push({&signal[i], &signal[i] + 1600});
  }
  updated_harness.send_eos();
  CHECK_EQ(serialise_messages(updated_harness.get_messages("audio-segment")),
           serialise_messages(
               reference_harness.push_and_send_eos(signal).get_messages("audio-segment")));
}

TEST(vad_splits_open_speech_segment_when_max_speech_is_set_at_runtime) {
  ElementHarness harness("vad min-pause=2000000000");
  harness.push(load_speech(5));
  harness.set_property("vad", "max-speech", "2000000000");
  CHECK(harness.get_messages("audio-segment").empty());
  harness.push(load_speech(0.1));
  CHECK(!harness.get_messages("audio-segment").empty());
  const Structures segments =
      harness.push_and_send_eos(load_speech(3)).get_messages("audio-segment");
  CHECK(segments.size() >= 3 && get_end_time(segments[0]) <= 5 * second);
  for (const auto& segment : std::span(segments).subspan(1)) {
    CHECK(get_time_field(segment, "duration") <= 2 * second);
  }
}
