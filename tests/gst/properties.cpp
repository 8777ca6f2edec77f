// Tests of the elements' enum properties, automatic properties, runtime properties and debug
// categories.
#include <map>
#include <string_view>

#include "element_harness.hpp"

using namespace earmark;
using namespace earmark::test;

namespace {

/// Returns the entries "name=number" of each enum property, by "element property". Fails if a
/// number is missing or is used twice.
std::map<std::string, std::string> describe_enum_properties() {
  std::map<std::string, std::string> descriptions;
  GList* features = gst_registry_get_feature_list_by_plugin(gst_registry_get(), "earmark");
  for (GList* node = features; node != nullptr; node = node->next) {
    const char* element_name = GST_OBJECT_NAME(node->data);
    const auto element = adopt_ref(
        GST_ELEMENT(gst_object_ref_sink(gst_element_factory_make(element_name, nullptr))));
    guint spec_count = 0;
    GParamSpec** specs =
        g_object_class_list_properties(G_OBJECT_GET_CLASS(element.get()), &spec_count);
    for (GParamSpec* spec : std::span(specs, spec_count)) {
      if (!G_IS_PARAM_SPEC_ENUM(spec)) continue;
      const GEnumClass* enum_class = G_PARAM_SPEC_ENUM(spec)->enum_class;
      std::map<int, std::string> names;
      for (const GEnumValue& value : std::span(enum_class->values, enum_class->n_values)) {
        CHECK((value.value >= 0 || std::string_view(value.value_nick) == "auto") &&
              names.emplace(value.value, value.value_nick).second);
        gint read_value = -1;
        g_object_set(element.get(), spec->name, value.value, nullptr);
        g_object_get(element.get(), spec->name, &read_value, nullptr);
        CHECK_EQ(read_value, value.value);
      }
      std::string& text = descriptions[fmt::format("{} {}", element_name, spec->name)];
      for (const auto& [number, name] : names)
        text += fmt::format("{}{}={}", text.empty() ? "" : " ", name, number);
    }
    g_free(static_cast<gpointer>(specs));
  }
  gst_plugin_feature_list_free(features);
  return descriptions;
}

/// Sets a debug threshold, and collects that category's lines as "LEVEL message".
class LogRecorder {
 public:
  LogRecorder(const char* category_name, GstDebugLevel threshold) : category_name_(category_name) {
    gst_debug_remove_log_function(gst_debug_log_default);
    gst_debug_add_log_function(record_line, this, nullptr);
    gst_debug_set_threshold_for_name(category_name, threshold);
  }
  LogRecorder(const LogRecorder&) = delete;
  LogRecorder& operator=(const LogRecorder&) = delete;
  ~LogRecorder() { gst_debug_remove_log_function_by_data(this); }

  /// Returns the lines since the last call.
  std::string take_text() { return std::exchange(text_, {}); }

 private:
  static void record_line(GstDebugCategory* category, GstDebugLevel level, const char* /*file*/,
                          const char* /*function*/, int /*line*/, GObject* /*object*/,
                          GstDebugMessage* message, gpointer data) {
    auto& self = *static_cast<LogRecorder*>(data);
    if (self.category_name_ != gst_debug_category_get_name(category)) return;
    const std::string level_name = gst_debug_level_get_name(level);
    self.text_ += fmt::format("{} {}\n", level_name.substr(0, level_name.find(' ')),
                              gst_debug_message_get(message));
  }

  std::string category_name_;
  std::string text_;
};

struct LogCase {
  const char* element_name;
  const char* description;
  std::vector<const char*> expected_lines;
};

const std::array<LogCase, 13> log_cases{{
    {"audioclassifier",
     "audioclassifier lookahead=4000000000",
     {"INFO loaded model default", "INFO sink caps audio/x-raw", "INFO latency 4.000000 s",
      "LOG decision speech at 1.000 s", "DEBUG segment speech from 0.000 s to 2.000 s"}},
    {"vad",
     "vad",
     {"INFO starting analysis", "LOG decision speech at", "DEBUG segment speech from",
      "INFO draining analysis at 2.000 s"}},
    {"audiosegmenter", "audiosegmenter", {"DEBUG segment segment from 0.000 s to 2.000 s"}},
    {"soundeventdetector",
     "soundeventdetector",
     {"INFO loaded model events", "INFO draining analysis at 2.000 s"}},
    {"noisereduce", "noisereduce floor=-6", {"INFO property floor=-6", "INFO latency 0.007938 s"}},
    {"sceneswitch",
     "sceneswitch programme=a programmes=\"a: identity\"",
     {"INFO loaded programmes a, *", "DEBUG switch to programme a at 0.000 s"}},
    {"auditoryspectrum", "auditoryspectrum", {"INFO source caps", "kind=(string)spectrum"}},
    {"framefeatures", "framefeatures", {"INFO source caps", "kind=(string)frames"}},
    {"clipfeatures", "framefeatures ! clipfeatures", {"INFO source caps", "kind=(string)clips"}},
    {"auditoryscope",
     "auditoryscope ! video/x-raw,width=160,height=120 ! identity",
     {"INFO source caps video/x-raw"}},
    {"labelgate", "vad ! labelgate", {"INFO sink caps audio/x-raw"}},
    {"audiofeatureenc", "framefeatures ! audiofeatureenc", {"INFO starting file", "text/csv"}},
    {"audiolabelenc", "vad ! audiolabelenc format=csv", {"INFO starting file", "text/plain"}},
}};

using Assignments = std::vector<std::pair<const char*, const char*>>;

struct RestartCase {
  const char* element_name;
  const char* description;
  Assignments runtime_assignments;
  Assignments restarting_assignments;
};

const std::array<RestartCase, 6> restart_cases{{
    {"vad",
     "vad",
     {{"threshold", "0.5"},
      {"min-speech", "80000000"},
      {"min-pause", "200000000"},
      {"padding", "0"},
      {"pre-padding", "40000000"},
      {"post-padding", "60000000"},
      {"relative-threshold", "20"},
      {"max-speech", "5000000000"},
      {"post-messages", "false"},
      {"post-scores", "true"}},
     {{"mode", "drop"}, {"squash", "true"}, {"method", "statistical"}, {"channel", "1"}}},
    {"audioclassifier",
     "audioclassifier",
     {{"smoothing", "1"},
      {"max-delay", "5000000000"},
      {"silence-floor", "-60"},
      {"post-messages", "false"},
      {"summary-tag", "true"},
      {"title-template", "{label}"}},
     {{"detail", "true"}, {"smoother", "median"}, {"voice-activity", "true"}, {"lookahead", "1"}}},
    {"audiosegmenter",
     "audiosegmenter",
     {{"threshold", "2"}, {"post-messages", "false"}},
     {{"method", "cusum"}, {"model", "default"}}},
    {"soundeventdetector",
     "soundeventdetector",
     {{"threshold", "0.9"}, {"min-gap", "0"}, {"post-messages", "false"}, {"input-timeout", "0"}},
     {{"labels", "dog"}, {"channel", "1"}}},
    {"noisereduce",
     "noisereduce",
     {{"method", "power"}, {"floor", "-6"}, {"over-subtraction", "2"}},
     {{"delay", "4000000"}}},
    {"sceneswitch",
     "vad ! sceneswitch",
     {{"programme", "*"},
      {"smoothing", "1"},
      {"hold", "0"},
      {"fade", "1000000"},
      {"post-messages", "false"},
      {"limiter", "false"},
      {"full-scale", "110"},
      {"ceiling", "90"}},
     {{"programmes", "speech: volume"}}},
}};

/// Reads each property of each element in `harness`, and writes that value back.
void write_back_properties(const ElementHarness& harness) {
  for (GList* node = GST_BIN_CHILDREN(harness.get_gst_harness()->element); node != nullptr;
       node = node->next) {
    GObject* element = G_OBJECT(node->data);
    guint spec_count = 0;
    GParamSpec** specs = g_object_class_list_properties(G_OBJECT_GET_CLASS(element), &spec_count);
    for (GParamSpec* spec : std::span(specs, spec_count)) {
      if (spec->owner_type != G_OBJECT_TYPE(element) ||
          (spec->flags & G_PARAM_READWRITE) != G_PARAM_READWRITE)
        continue;
      GValue value = G_VALUE_INIT;
      g_object_get_property(element, spec->name, &value);
      g_object_set_property(element, spec->name, &value);
      g_value_unset(&value);
    }
    g_free(static_cast<gpointer>(specs));
  }
}

std::string read_property_text(const ElementHarness& harness, const char* factory_name,
                               const char* property) {
  const auto element = adopt_ref(gst_harness_find_element(harness.get_gst_harness(), factory_name));
  GValue value = G_VALUE_INIT;
  g_object_get_property(G_OBJECT(element.get()), property, &value);
  std::string text = adopt_ref(gst_value_serialize(&value)).get();
  g_value_unset(&value);
  return text;
}

/// Pushes the rest of a test signal, and returns the output's bytes and the segment messages.
std::string finish_and_serialise_output(ElementHarness& harness) {
  harness.push_and_send_eos(
      concatenate_signals({load_speech(1.5), scale_to_dbfs(load_music(1.5), -6)}));
  const Structures segments = harness.get_messages("audio-segment");
  return harness.pull_bytes() + (segments.empty() ? "" : serialise_messages(segments));
}

/// In these, the values in use differ from those that apply with no model or calibration.
constexpr std::array following_descriptions{"auditoryspectrum ! clipfeatures ! audioclassifier",
                                            "framefeatures ! audioclassifier",
                                            "framefeatures features=pitch ! clipfeatures",
                                            "auditoryspectrum ! clipfeatures recipe=mfcc-cms",
                                            "sceneswitch programme=music full-scale=110"};

struct AutomaticCase {
  const char* description;
  const char* element_name;
  const char* property;
  const char* explicit_value;
  const char* sentinel;
  const char* invalid_value = nullptr;  ///< between the sentinel and the range
};

const std::array<AutomaticCase, 10> automatic_cases{{
    {"audioclassifier", "audioclassifier", "denoise", "wiener", "auto"},
    {"audioclassifier", "audioclassifier", "smoothing", "1000", "-1", "-0.5"},
    {"audioclassifier", "audioclassifier", "silence-floor", "0", "-1000", "-201"},
    {"sceneswitch programme=music full-scale=110", "sceneswitch", "ceiling", "90", "-1000", "-101"},
    {"auditoryspectrum ! clipfeatures recipe=mfcc-cms", "auditoryspectrum", "method", "fft2",
     "auto"},
    {"auditoryspectrum", "auditoryspectrum", "fft-size", "512", "4294967295", "16385"},
    {"framefeatures recipe=mfcc-cms", "framefeatures", "cms", "0", "18446744073709551615",
     "60000000001"},
    {"framefeatures recipe=spec-con", "framefeatures", "features", "mfcc", "auto"},
    {"framefeatures", "framefeatures", "rasta", "true", "auto"},
    {"framefeatures ! clipfeatures", "clipfeatures", "pooling", "mean", "auto"},
}};

}  // namespace

TEST_EACH(writing_back_every_property_changes_no_output,
          log_cases.size() + following_descriptions.size()) {
  const auto index = static_cast<std::size_t>(case_index);
  const char* description = index < log_cases.size()
                                ? log_cases[index].description
                                : following_descriptions[index - log_cases.size()];
  ElementHarness reference_harness(description);
  ElementHarness harness(description);
  write_back_properties(harness);
  for (ElementHarness* target : {&reference_harness, &harness}) target->push(load_speech(0.75));
  write_back_properties(harness);
  CHECK(finish_and_serialise_output(harness) == finish_and_serialise_output(reference_harness));
}

TEST_EACH(sentinel_is_the_default_and_restores_the_automatic_value, automatic_cases.size()) {
  const AutomaticCase& test_case = automatic_cases[case_index];
  const auto run_with_values = [&](std::initializer_list<const char*> values,
                                   const char* expected_value) {
    ElementHarness harness(test_case.description);
    for (const char* value : values)
      harness.set_property(test_case.element_name, test_case.property, value);
    CHECK_EQ(read_property_text(harness, test_case.element_name, test_case.property),
             expected_value);
    return finish_and_serialise_output(harness);
  };
  const std::string automatic_output = run_with_values({}, test_case.sentinel);
  CHECK(run_with_values({test_case.explicit_value}, test_case.explicit_value) != automatic_output);
  CHECK(run_with_values({test_case.explicit_value, test_case.sentinel}, test_case.sentinel) ==
        automatic_output);
}

TEST(value_between_sentinel_and_range_is_rejected) {
  for (const auto& [description, element_name, property, explicit_value, sentinel, invalid_value] :
       automatic_cases) {
    if (invalid_value == nullptr) continue;
    ElementHarness harness(description);
    for (const char* value : {explicit_value, invalid_value})
      harness.set_property(element_name, property, value);
    CHECK_EQ(read_property_text(harness, element_name, property), explicit_value);
  }
}

TEST(minus_1_is_the_sentinel_of_counts_and_durations) {
  const ElementHarness harness(
      "auditoryspectrum rate=8000 rate=-1 frame-hop=20000000 frame-hop=-1");
  CHECK_EQ(read_property_text(harness, "auditoryspectrum", "rate"), G_MAXUINT);
  CHECK_EQ(read_property_text(harness, "auditoryspectrum", "frame-hop"), GST_CLOCK_TIME_NONE);
}

// Applications store these numbers, so a row may only be extended.
TEST(enum_properties_keep_their_published_numbers) {
  const char* denoise = "auto=-1 none=0 wiener=1 power=2 magnitude=3";
  const char* spectra =
      "auto=-1 bands=0 early=1 fft1=2 fft2=3 linear=4 mel=5 simplified=6 waveform=7";
  const char* windows = "auto=-1 hann=0 hamming=1 rectangular=2";
  const char* flag = "auto=-1 false=0 true=1";
  const char* recipes =
      "none=0 network-mfcc=1 mfcc-con=2 mfcc-cms=3 spec-con=4 spec-fft2=5 dct-aud=6 dct-fft1=7 "
      "dct-fft2=8";
  const std::map<std::string, std::string> expected_descriptions{
      {"audioclassifier denoise", denoise},
      {"audioclassifier smoother", "hmm=0 median=1 shortest=2"},
      {"audiofeatureenc format", "csv=0 npy=1"},
      {"audiolabelenc format",
       "text=0 audacity=1 chapters=2 csv=3 jsonl=4 rttm=5 srt=6 textgrid=7 timeline=8 vtt=9 "
       "ffmetadata=10"},
      {"audiolabelenc tier", "nearest=0 classes=1 events=2"},
      {"audiosegmenter method", "bic=0 distance=1 cusum=2"},
      {"auditoryspectrum denoise", denoise},
      {"auditoryspectrum method", spectra},
      {"auditoryspectrum window", windows},
      {"clipfeatures rasta", flag},
      {"clipfeatures recipe", recipes},
      {"framefeatures denoise", denoise},
      {"framefeatures rasta", flag},
      {"framefeatures recipe", recipes},
      {"framefeatures spectrum", spectra},
      {"framefeatures window", windows},
      {"labelgate mode", "drop=0 duck=1"},
      {"noisereduce method", "wiener=0 power=1 magnitude=2"},
      {"vad method", "neural=0 statistical=1"},
      {"vad mode", "pass=0 mute=1 drop=2"},
  };
  auto descriptions = describe_enum_properties();
  CHECK_EQ(descriptions.size(), expected_descriptions.size());
  for (const auto& [property, expected] : expected_descriptions)
    CHECK_EQ(descriptions[property], expected);
}

TEST_EACH(each_element_logs_in_the_debug_category_of_its_name, log_cases.size()) {
  const auto& [element_name, description, expected_lines] = log_cases[case_index];
  LogRecorder recorder(element_name, GST_LEVEL_LOG);
  ElementHarness(description).push_and_send_eos(load_speech(2));
  const std::string text = recorder.take_text();
  for (const char* expected_line : expected_lines) CHECK_CONTAINS(text, expected_line);
}

TEST_EACH(elements_log_nothing_for_each_buffer_at_info_level, log_cases.size()) {
  LogRecorder recorder(log_cases[case_index].element_name, GST_LEVEL_INFO);
  ElementHarness harness(log_cases[case_index].description);
  harness.push(load_speech(0.1));
  CHECK(!recorder.take_text().empty());
  harness.push(concatenate_signals({load_speech(2), make_silence(2)}));
  CHECK_EQ(recorder.take_text(), "");
}

TEST_EACH(only_properties_that_cannot_change_at_runtime_restart_the_analysis,
          restart_cases.size()) {
  const RestartCase& restart_case = restart_cases[case_index];
  LogRecorder recorder(restart_case.element_name, GST_LEVEL_INFO);
  ElementHarness harness(restart_case.description);
  harness.push(load_speech(0.1));
  const auto check_assignments = [&](const Assignments& assignments, bool expected_restart) {
    for (const auto& [property, value] : assignments) {
      recorder.take_text();
      harness.set_property(restart_case.element_name, property, value);
      CHECK(harness.push(make_white_noise(0.1)) == GST_FLOW_OK);
      const bool has_restarted =
          recorder.take_text().find("starting analysis") != std::string::npos;
      CHECK_EQ(fmt::format("{} {}", property, has_restarted),
               fmt::format("{} {}", property, expected_restart));
    }
  };
  check_assignments(restart_case.runtime_assignments, false);
  check_assignments(restart_case.restarting_assignments, true);
}
