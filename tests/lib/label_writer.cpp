// Tests of the text that each label format writes, and of the time formats.
#include "formats/labels/label_writer.hpp"

#include <tuple>

#include "formats/time_format.hpp"
#include "support/test.hpp"

using namespace earmark;
using namespace std::chrono_literals;

namespace {

std::string run_label_writer(const std::string& format_name, const std::vector<Segment>& segments,
                             const std::string& recording_name = "", Duration time_origin = {}) {
  LabelWriter writer(get_label_format_registry()
                         .find_method({{"format", format_name}})
                         .factory.create_format(recording_name),
                     {time_origin}, Duration{});
  std::string text = writer.format_header();
  for (const Segment& segment : segments) text += writer.format_segment(segment, "silence");
  return text + writer.format_footer();
}

}  // namespace

TEST(timestamps_parse_and_format_correctly_and_invalid_text_is_rejected) {
  CHECK(parse_time("90.5") == 90500ms && parse_time("2s") == 2s && parse_time("250ms") == 250ms);
  CHECK(parse_time("1:02:03.5") == 3723500ms && parse_time("2:03") == 123s);
  for (const char* invalid_text : {"", "-1", "nan", "1:61", "1:2:3:4", "1,5", "1e30", "1:"}) {
    CHECK_ERROR("is not a time", parse_time(invalid_text));
  }
  CHECK_EQ(format_timestamp(59min + 59s + 999600us), "01:00:00.000");
  CHECK_EQ(format_timestamp(100h + 1ms, ','), "100:00:00,001");
}

TEST(label_writer_fills_gaps_trims_overlaps_and_omits_empty_rows) {
  CHECK_EQ(run_label_writer(
               "csv",
               {{7ms, 1s, "a", 1}, {990ms, 2s, "b", 0.5}, {2s, 2s + 1us, "c", 1}, {5s, 6s, "d", 1}},
               "", 10s),
           "start,end,label,confidence\n10.000,11.000,a,1.000\n11.000,12.000,b,0.500\n"
           "12.000,15.000,silence,1.000\n15.000,16.000,d,1.000\n");
}

TEST(live_json_lines_are_in_time_order_with_one_start_for_each_row) {
  LabelWriter writer(
      get_label_format_registry().find_method({{"format", "jsonl"}}).factory.create_format(""), {},
      Duration{});
  std::string text;
  // These have a gap at the start, an empty segment, an empty first part, and a gap in the middle.
  for (const Segment& segment : std::vector<Segment>{
           {1s, 2s, "a", 1}, {2s, 2s + 1us, "b", 1}, {1s, 3s, "c", 1}, {5s, 6s, "d", 1}}) {
    const Segment prefix{segment.start, segment.start + (segment.end - segment.start) / 2,
                         segment.label, 1};
    for (int call_index = 0; call_index < 2; ++call_index)
      text += writer.format_segment_start(prefix, "gap");
    text += writer.format_segment(segment, "gap");
  }
  std::string expected;
  for (const auto& [start, end, label] :
       {std::tuple{0, 1, "gap"}, {1, 2, "a"}, {2, 3, "c"}, {3, 5, "gap"}, {5, 6, "d"}}) {
    for (const std::string& end_field : {std::string("null"), fmt::format("{}.000", end)})
      expected += fmt::format(R"({{"start":{}.000,"end":{},"label":"{}","confidence":1.000}})"
                              "\n",
                              start, end_field, label);
  }
  CHECK_EQ(text, expected);
}

TEST(label_formats_escape_special_characters_per_specification) {
  const std::vector<Segment> segments{{0s, 1500ms, "=a <\"b\">&", 0.25}};
  CHECK_EQ(run_label_writer("csv", segments, "x,y"),
           "start,end,label,confidence,file\n0.000,1.500,\"'=a <\"\"b\"\">&\",0.250,\"x,y\"\n");
  CHECK_EQ(run_label_writer("jsonl", segments, "x\n"),
           R"({"start":0.000,"end":1.500,"label":"=a <\"b\">&","confidence":0.250,"file":"x\n"})"
           "\n");
  CHECK_EQ(run_label_writer("audacity", segments), "0.000\t1.500\t=a <\"b\">&\n");
  CHECK_EQ(run_label_writer("rttm", segments, "my talk"),
           "SPEAKER my_talk 1 0.000 1.500 <NA> <NA> =a_<\"b\">& 0.250 <NA>\n");
  CHECK_EQ(run_label_writer("vtt", segments),
           "WEBVTT\n\n00:00:00.000 --> 00:00:01.500\n=a &lt;\"b\"&gt;&amp;\n\n");
  CHECK_CONTAINS(run_label_writer("vtt", {{0s, 1s, "it's", 1}}), "\nit's\n");
  CHECK_EQ(run_label_writer("srt", segments),
           "1\n00:00:00,000 --> 00:00:01,500\n=a <\u2060\"b\">&\n\n");
  CHECK_EQ(run_label_writer("chapters", segments),
           "CHAPTER01=00:00:00.000\nCHAPTER01NAME==a <\"b\">&\n");
  CHECK_EQ(
      run_label_writer("ffmetadata", {{0s, 1500ms, "=;#\\\n[a]", 1}}),
      ";FFMETADATA1\n[CHAPTER]\nTIMEBASE=1/1000\nSTART=0\nEND=1500\ntitle=\\=\\;\\#\\\\?[a]\n");
  CHECK_CONTAINS(run_label_writer("textgrid", segments), "text = \"=a <\"\"b\"\">&\"\n");
}

TEST(rttm_writer_omits_silence_and_non_speech_segments) {
  CHECK_EQ(run_label_writer("rttm", {{0s, 1s, "non-speech", 1}, {1s, 2s, "silence", 1}}), "");
}

TEST(rttm_writer_outputs_music_and_noise_as_non_speech_lines) {
  CHECK_EQ(run_label_writer("rttm", {{0s, 1s, "music", 1},
                                     {1s, 2s, "noise", 1},
                                     {2s, 3s, "music-2", 1},
                                     {3s, 4s, "music-hall\u3000host", 1}}),
           "NON-SPEECH audio 1 0.000 1.000 <NA> music <NA> 1.000 <NA>\n"
           "NON-SPEECH audio 1 1.000 1.000 <NA> noise <NA> 1.000 <NA>\n"
           "NON-SPEECH audio 1 2.000 1.000 <NA> music music-2 1.000 <NA>\n"
           "SPEAKER audio 1 3.000 1.000 <NA> <NA> music-hall_host 1.000 <NA>\n");
}
