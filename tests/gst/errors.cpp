// Tests of the elements' error codes, and of properties that are rejected while playing.
#include "pipeline_helpers.hpp"

using namespace earmark;
using namespace earmark::test;

namespace {

struct RejectionCase {
  const char* description;
  const char* factory_name;
  const char* property;
  const char* value;
  const char* expected_warning;
};

constexpr std::array<RejectionCase, 25> rejection_cases{{
    {"vad max-speech=2000000000", "vad", "padding", "1000000000", "max-speech is 2 s"},
    {"vad mode=mute", "vad", "model", "chu2008", "requires a model with features=network"},
    {"vad", "vad", "channel", "2", "no channel 2"},
    {"audioclassifier lookahead=1", "audioclassifier", "model", "absent", "model absent: No such"},
    {"audioclassifier", "audioclassifier", "channel", "2", "no channel 2"},
    {"audioclassifier", "audioclassifier", "smoothing", "-0.5", "smoothing is -0.5"},
    {"auditoryspectrum ! clipfeatures ! audioclassifier", "audioclassifier", "voice-activity",
     "true", "the input is clips"},
    {"framefeatures ! audiosegmenter", "audiosegmenter", "model", "default",
     "requires audio input"},
    {"auditoryspectrum", "auditoryspectrum", "channel", "2", "no channel 2"},
    {"auditoryspectrum ! audioclassifier model=chu2008", "auditoryspectrum", "slow", "0.25",
     "the model needs slow=0.5"},
    {"framefeatures", "framefeatures", "features", "mfc", "features is \"mfc\""},
    {"auditoryspectrum ! clipfeatures", "clipfeatures", "model", "absent", "model absent"},
    {"auditoryscope ! video/x-raw,width=160,height=120 ! identity", "auditoryscope", "channel", "2",
     "no channel 2"},
    {"framefeatures ! audiofeatureenc", "framefeatures", "coefficients", "5",
     "downstream does not accept"},
    {"vad ! sceneswitch programme=speach programmes=\"speach: volume\"", "sceneswitch", "programme",
     "", "\"speach\""},
    {"vad ! audiolabelenc format=csv", "audiolabelenc", "time-origin", "noon", "noon"},
    {"vad ! sceneswitch", "sceneswitch", "programmes", "speach: volume", "\"speach\""},
    {"vad ! sceneswitch", "sceneswitch", "full-scale", "100,100", "full-scale has 2 levels"},
    {"sceneswitch programme=music", "sceneswitch", "programme", "", "no audioclassifier or vad"},
    {"vad ! labelgate mode=duck", "labelgate", "labels", "music",
     "labels upstream are: speech, non"},
    {"vad ! labelgate mode=duck", "labelgate", "mode", "drop", "only in the states NULL and READY"},
    {"soundeventdetector", "soundeventdetector", "model", "default", "a model of classes"},
    {"soundeventdetector", "soundeventdetector", "labels", "dgo", "no sound event \"dgo\""},
    {"soundeventdetector", "soundeventdetector", "channel", "2", "no channel 2"},
    {"soundeventdetector labels=dog ! vad ! audioalarm rules=dog:0", "audioalarm", "rules",
     "siren:3", "labels upstream are: speech, non-speech, dog"},
}};

struct ErrorCase {
  const char* description;
  GQuark (*get_domain)();
  int code;
  const char* expected_text;
};

const std::array<ErrorCase, 19> error_cases{{
    {"audioclassifier model=absent", gst_resource_error_quark, GST_RESOURCE_ERROR_NOT_FOUND,
     "absent"},
    {"vad model=absent", gst_resource_error_quark, GST_RESOURCE_ERROR_NOT_FOUND, "absent"},
    {"audiosegmenter model=absent", gst_resource_error_quark, GST_RESOURCE_ERROR_NOT_FOUND,
     "absent"},
    {"framefeatures model=absent", gst_resource_error_quark, GST_RESOURCE_ERROR_NOT_FOUND,
     "absent"},
    {"sceneswitch programme-file=absent", gst_resource_error_quark, GST_RESOURCE_ERROR_NOT_FOUND,
     "absent"},
    {"vad model=/", gst_resource_error_quark, GST_RESOURCE_ERROR_OPEN_READ, "directory"},
    {"vad model=/etc/passwd", gst_resource_error_quark, GST_RESOURCE_ERROR_READ,
     "not an Earmark model"},
    {"vad max-speech=1", gst_library_error_quark, GST_LIBRARY_ERROR_SETTINGS, "max-speech"},
    {"audiolabelenc time-origin=noon", gst_library_error_quark, GST_LIBRARY_ERROR_SETTINGS, "noon"},
    {"vad ! labelgate labels=speach", gst_library_error_quark, GST_LIBRARY_ERROR_SETTINGS,
     "labels has \"speach\", but the labels upstream are: speech, non-speech"},
    {"vad ! labelgate splitmuxsink=absent", gst_library_error_quark, GST_LIBRARY_ERROR_SETTINGS,
     "absent"},
    {"audioclassifier ! sceneswitch programmes=\"speach: volume\"", gst_library_error_quark,
     GST_LIBRARY_ERROR_SETTINGS, "there is a programme for \"speach\""},
    {"vad channel=2", gst_core_error_quark, GST_CORE_ERROR_NEGOTIATION, "no channel 2"},
    {"labelgate", gst_stream_error_quark, GST_STREAM_ERROR_FORMAT,
     "put audioclassifier or vad before labelgate, or soundeventdetector"},
    {"soundeventdetector model=absent", gst_resource_error_quark, GST_RESOURCE_ERROR_NOT_FOUND,
     "absent"},
    {"soundeventdetector model=default", gst_resource_error_quark, GST_RESOURCE_ERROR_READ,
     "a model of classes"},
    {"soundeventdetector labels=dgo", gst_library_error_quark, GST_LIBRARY_ERROR_SETTINGS,
     "no sound event \"dgo\""},
    {"vad ! soundeventdetector labels=dog ! labelgate labels=dgo", gst_library_error_quark,
     GST_LIBRARY_ERROR_SETTINGS,
     "labels has \"dgo\", but the labels upstream are: speech, non-speech, dog"},
    {"vad ! audiolabelenc tier=events", gst_stream_error_quark, GST_STREAM_ERROR_FORMAT,
     "put soundeventdetector before audiolabelenc"},
}};

}  // namespace

TEST_EACH(rejected_property_warns_and_changes_neither_its_value_nor_the_output,
          rejection_cases.size()) {
  const RejectionCase& rejection = rejection_cases[case_index];
  const auto run_harness = [&](const auto& change_property) {
    ElementHarness harness(rejection.description);
    harness.push(load_speech(1));
    change_property(harness);
    harness.push(load_speech(1));
    gst_pad_peer_query(harness.get_gst_harness()->srcpad, adopt_ref(gst_query_new_drain()).get());
    return harness.push_and_send_eos({}).pull_bytes();
  };
  const std::string output = run_harness([&](ElementHarness& harness) {
    const std::string old_value = harness.get_property(rejection.factory_name, rejection.property);
    harness.set_property(rejection.factory_name, rejection.property, rejection.value);
    CHECK_CONTAINS(harness.get_warning_messages(), rejection.expected_warning);
    CHECK_EQ(harness.get_property(rejection.factory_name, rejection.property), old_value);
  });
  CHECK(!output.empty() && output == run_harness([](ElementHarness&) {}));
}

TEST(clipfeatures_waits_for_the_input_that_its_new_recipe_needs) {
  ElementHarness harness("auditoryspectrum ! clipfeatures");
  harness.push(load_speech(1));
  harness.set_property("clipfeatures", "recipe", "network-mfcc");
  harness.push_and_send_eos(load_speech(1));
  CHECK_CONTAINS(harness.get_pad_caps("clipfeatures", "src"), "spectrum=(string)bands");
}

TEST_EACH(new_model_that_lacks_a_selected_label_causes_a_warning, 2) {
  ElementHarness harness(case_index == 0
                             ? "audioclassifier ! labelgate mode=duck"
                             : "audioclassifier ! sceneswitch programmes=\"speech: volume\"");
  harness.push(load_speech(2));
  CHECK_EQ(harness.get_warning_messages(), "");
  harness.set_property("audioclassifier", "model", "scenes");
  harness.push_and_send_eos(load_speech(2));
  CHECK_CONTAINS(harness.get_warning_messages(), "\"speech\", but the labels upstream are");
}

TEST(one_call_can_change_properties_that_constrain_each_other) {
  ElementHarness harness("vad max-speech=2000000000");
  harness.push(load_speech(1));
  const auto vad = harness.find_element("vad");
  g_object_set(vad.get(), "padding", second, "max-speech", 10 * second, nullptr);
  CHECK_EQ(harness.get_warning_messages(), "");
  g_object_set(vad.get(), "padding", 20 * second, "threshold", 0.5, nullptr);
  CHECK_EQ(harness.get_property("vad", "padding"), second);
  CHECK_EQ(harness.get_property("vad", "threshold"), 0.5);
}

TEST_EACH(error_has_the_domain_and_code_of_its_cause, error_cases.size()) {
  const ErrorCase& error_case = error_cases[case_index];
  const auto pipeline = parse_pipeline(
      fmt::format("audiotestsrc ! audio/x-raw,channels=1 ! {} ! fakesink", error_case.description));
  gst_element_set_state(pipeline.get(), GST_STATE_PLAYING);
  const auto message = adopt_ref(
      gst_bus_timed_pop_filtered(GST_ELEMENT_BUS(pipeline.get()), 60 * second, GST_MESSAGE_ERROR));
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
  CHECK(message != nullptr);
  GError* raw_error = nullptr;
  gst_message_parse_error(message.get(), &raw_error, nullptr);
  const auto error = adopt_ref(raw_error);
  CHECK_CONTAINS(error->message, error_case.expected_text);
  CHECK(g_error_matches(error.get(), error_case.get_domain(), error_case.code));
}

TEST(sceneswitch_accepts_manual_and_forced_programmes_that_no_label_selects) {
  for (const char* properties : {"programmes=\"speech: identity; manual-tv: volume\"",
                                 "programme=tv programmes=\"tv: volume\""}) {
    ElementHarness harness(fmt::format("vad ! sceneswitch {}", properties));
    CHECK_EQ(concatenate_samples(harness.push_and_send_eos(load_speech(1)).pull_buffers()).size(),
             rate_hz);
  }
}
