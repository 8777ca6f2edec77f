// Tests of audioclassifier's property `title-template`.
#include "pipeline_helpers.hpp"

using namespace earmark;
using namespace earmark::test;

namespace {

constexpr const char* classifier = "audioclassifier title-template=\"{title} [{label}]\"";
constexpr std::array scopes{GST_TAG_SCOPE_STREAM, GST_TAG_SCOPE_GLOBAL};

void send_tag(ElementHarness& harness, const char* name, const char* text, GstTagScope scope) {
  GstTagList* tags = gst_tag_list_new(name, text, nullptr);
  gst_tag_list_set_scope(tags, scope);
  harness.send_event(gst_event_new_tag(tags));
}

void send_title(ElementHarness& harness, const char* title,
                GstTagScope scope = GST_TAG_SCOPE_STREAM) {
  send_tag(harness, GST_TAG_TITLE, title, scope);
}

/// Returns "-" if the tag event has no title. A global event's title gets the prefix "global:".
std::string describe_title(GstEvent* event) {
  GstTagList* tags = nullptr;
  gst_event_parse_tag(event, &tags);
  char* title = nullptr;
  return fmt::format(
      "{}{}", gst_tag_list_get_scope(tags) == GST_TAG_SCOPE_GLOBAL ? "global:" : "",
      gst_tag_list_get_string(tags, GST_TAG_TITLE, &title) ? adopt_ref(title).get() : "-");
}

/// Returns the titles of the tag events since the last call, separated by "|".
std::string pull_titles(ElementHarness& harness) {
  std::vector<std::string> titles;
  for (const auto& event : harness.pull_events(GST_EVENT_TAG))
    titles.push_back(describe_title(event.get()));
  return fmt::format("{}", fmt::join(titles, "|"));
}

/// Pushes `signal`, and returns the title of the last tag event since the last call.
std::string push_and_get_title(ElementHarness& harness, const Signal& signal) {
  CHECK(harness.push(signal) == GST_FLOW_OK);
  const auto events = harness.pull_events(GST_EVENT_TAG);
  CHECK(!events.empty());
  return describe_title(events.back().get());
}

struct FormatCase {
  const char* title_template;
  const char* upstream_title;  ///< null for none
  const char* expected_title;
};

constexpr std::array<FormatCase, 10> format_cases{{
    {"", "One", "One"},
    {"", nullptr, "-"},
    {"{title} [{label}]", nullptr, "[silence]"},
    {"{title}", nullptr, "-"},
    {" ", "One", "One"},
    {"{label}: {title} ({label})", "One", "silence: One (silence)"},
    {"{{{label}}} {{title}}", "One", "{silence} {title}"},
    {"{title} [{label}]", "{label} {title} {} }{ %s \\1", "{label} {title} {} }{ %s \\1 [silence]"},
    {"{title} '{label}';", "It's \"One\";", "It's \"One\"; 'silence';"},
    {"{title} ♪ {label}", "Björk 東京", "Björk 東京 ♪ silence"},
}};

struct InvalidCase {
  const char* title_template;
  const char* expected_text;
};

constexpr std::array<InvalidCase, 8> invalid_cases{{
    {"{title} [{lable}]",
     R"(title-template "{title} [{lable}]" is invalid at "{lable}]": expected one of {title} {label})"},
    {"{title", R"(invalid at "{title")"},
    {"{label}}", R"(invalid at "}")"},
    {"{}", R"(invalid at "{}")"},
    {"{0}", R"(invalid at "{0}")"},
    {"{title:>99}", R"(invalid at "{title:>99}")"},
    {"{title}\n{label}", "is not one line of UTF-8 text"},
    {"\xff{label}", "is not one line of UTF-8 text"},
}};

}  // namespace

TEST_EACH(title_template_replaces_only_its_own_placeholders, format_cases.size()) {
  const FormatCase& row = format_cases.at(case_index);
  ElementHarness harness("audioclassifier");
  harness.set_property("audioclassifier", "title-template", row.title_template);
  if (row.upstream_title != nullptr) send_title(harness, row.upstream_title);
  CHECK_EQ(push_and_get_title(harness, make_silence(1)), row.expected_title);
  CHECK_EQ(harness.get_warning_messages(), "");
}

TEST_EACH(invalid_title_template_fails_the_state_change, invalid_cases.size()) {
  const InvalidCase& row = invalid_cases.at(case_index);
  const auto pipeline = parse_pipeline("audiotestsrc ! audioclassifier name=classifier ! fakesink");
  g_object_set(find_element(pipeline, "classifier").get(), "title-template", row.title_template,
               nullptr);
  CHECK(gst_element_set_state(pipeline.get(), GST_STATE_PAUSED) == GST_STATE_CHANGE_FAILURE);
  const auto bus = adopt_ref(gst_element_get_bus(pipeline.get()));
  const auto message = adopt_ref(gst_bus_pop_filtered(bus.get(), GST_MESSAGE_ERROR));
  gst_element_set_state(pipeline.get(), GST_STATE_NULL);
  CHECK(message);
  GError* raw_error = nullptr;
  gst_message_parse_error(message.get(), &raw_error, nullptr);
  const auto error = adopt_ref(raw_error);
  CHECK(g_error_matches(error.get(), GST_LIBRARY_ERROR, GST_LIBRARY_ERROR_SETTINGS));
  CHECK_CONTAINS(error->message, row.expected_text);
}

TEST(invalid_title_template_is_rejected_while_playing) {
  ElementHarness harness(classifier);
  send_title(harness, "One");
  harness.push(load_speech(3));
  harness.set_property("audioclassifier", "title-template", "{name}");
  CHECK_CONTAINS(harness.get_warning_messages(), "title-template \"{name}\" is invalid");
  CHECK_EQ(push_and_get_title(harness, make_silence(3)), "One [silence]");
}

TEST_EACH(title_follows_upstream_title_and_label_without_accumulating, scopes.size()) {
  const GstTagScope scope = scopes.at(case_index);
  ElementHarness harness(classifier);
  send_title(harness, "One", scope);
  CHECK_EQ(push_and_get_title(harness, make_silence(2)), "One [silence]");
  CHECK_EQ(push_and_get_title(harness, load_speech(3)), "One [speech]");
  send_title(harness, "Two", scope);
  CHECK_EQ(pull_titles(harness),
           scope == GST_TAG_SCOPE_GLOBAL ? "global:Two|Two [speech]" : "Two [speech]");
  CHECK_EQ(push_and_get_title(harness, make_silence(3)), "Two [silence]");
  harness.push(make_silence(2));
  CHECK_EQ(pull_titles(harness), "");
  // This event replaces the tags of its scope, and so removes the title.
  send_tag(harness, GST_TAG_ARTIST, "Artist", scope);
  CHECK_EQ(push_and_get_title(harness, make_silence(1)), "[silence]");
}

TEST(stream_title_has_priority_over_global_title) {
  ElementHarness harness(classifier);
  send_title(harness, "Track");
  harness.push(make_silence(1));
  send_title(harness, "File", GST_TAG_SCOPE_GLOBAL);
  CHECK_EQ(pull_titles(harness), "Track|Track [silence]|global:File|Track [silence]");
}

TEST_EACH(title_template_changes_at_the_next_buffer_without_ending_the_segment, scopes.size()) {
  ElementHarness harness("audioclassifier");
  send_title(harness, "One", scopes.at(case_index));
  harness.push(make_silence(1));
  pull_titles(harness);
  for (const auto& [title_template, expected_titles] :
       {std::pair{"{title} [{label}]", "One [silence]"},
        {"{label}: {title}", "silence: One"},
        {"", "One"}}) {
    harness.set_property("audioclassifier", "title-template", title_template);
    harness.push(make_silence(0.1));
    CHECK_EQ(pull_titles(harness), expected_titles);
  }
  harness.send_eos();
  CHECK_EQ(join_labels(harness.get_messages("audio-segment")), "silence");
}

TEST(with_lookahead_each_title_precedes_the_audio_to_which_it_applies) {
  ElementHarness harness(fmt::format("{} lookahead=4000000000 name=classifier", classifier));
  const auto bin = adopt_ref(GST_ELEMENT(gst_object_ref(harness.get_gst_harness()->element)));
  std::vector<std::string> titles;
  std::vector<double> start_seconds;
  const PadProbe probe(bin, "classifier.src", [&](GstPadProbeInfo* info) {
    if (GST_IS_BUFFER(info->data)) {
      start_seconds.resize(titles.size(), static_cast<double>(GST_BUFFER_PTS(info->data)) / second);
    } else if (GST_EVENT_TYPE(info->data) == GST_EVENT_TAG) {
      titles.push_back(describe_title(GST_EVENT(info->data)));
    }
  });
  send_title(harness, "One");
  harness.push(make_silence(3));
  harness.push(load_speech(3));
  send_title(harness, "Two");
  harness.push_and_send_eos(load_speech(3));
  CHECK_EQ(fmt::join(titles, "|"), "One|One [silence]|One [speech]|Two [speech]");
  CHECK_NEAR(start_seconds.at(1), 0, 1e-9);
  CHECK_NEAR(start_seconds.at(2), 3, 0.21);
  CHECK_NEAR(start_seconds.at(3), 6, 1e-9);
}

TEST_EACH(flush_restores_the_upstream_title_until_the_next_label, scopes.size()) {
  ElementHarness harness(classifier);
  send_title(harness, "One", scopes.at(case_index));
  CHECK_EQ(push_and_get_title(harness, load_speech(3)), "One [speech]");
  harness.simulate_seek(20 * second);
  harness.push(make_silence(1));
  const std::string titles = pull_titles(harness);
  CHECK(titles.ends_with("One|One [silence]"));
  CHECK(titles.find("speech") == std::string::npos);
}

TEST(new_stream_keeps_the_title_template_and_discards_the_title) {
  ElementHarness harness(classifier);
  send_title(harness, "One");
  CHECK_EQ(push_and_get_title(harness, make_silence(1)), "One [silence]");
  harness.send_event(gst_event_new_stream_start("second"));
  CHECK_EQ(push_and_get_title(harness, make_silence(1)), "[silence]");
}
