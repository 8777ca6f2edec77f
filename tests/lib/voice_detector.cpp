// Endpointer, TalkerGate, and VoiceDetector with the statistical test.
#include "lib/analysis.hpp"

using namespace earmark;
using namespace earmark::test;
using namespace std::chrono_literals;

namespace {

/// Each character of `input_pattern` is a step of 10 ms: '.' is non-speech, and a digit is the log
/// odds of speech. The durations in `settings` default to 0.
Segments find_segments(const std::string& input_pattern, const Settings& settings) {
  const EndpointerSettings zero_durations{.min_speech = 0s, .min_pause = 0s, .padding = 0s};
  Endpointer endpointer(parse_settings(settings, zero_durations), 10ms);
  Segments segments;
  for (std::size_t i = 0; i < input_pattern.size(); ++i) {
    endpointer.push(input_pattern[i] == '.' ? -5.0F : static_cast<float>(input_pattern[i] - '0'),
                    segments);
    // A step that is not final waits for at least one more.
    CHECK(hops_to_duration(i + 2, 10ms) - endpointer.get_open_segment_prefix().end <=
          endpointer.get_delay());
  }
  endpointer.drain(segments);
  return segments;
}

/// In the result, 'S' starts a speech segment and 's' continues it.
std::string run_endpointer(const std::string& input_pattern, const Settings& settings) {
  std::string output_pattern;
  for (const Segment& segment : find_segments(input_pattern, settings)) {
    CHECK(segment.start == hops_to_duration(output_pattern.size(), 10ms) &&
          segment.end > segment.start);
    const bool is_speech = segment.label == "speech";
    output_pattern += is_speech ? 'S' : '.';
    output_pattern.resize(duration_to_hops_ceil(segment.end, 10ms), is_speech ? 's' : '.');
  }
  return output_pattern;
}

/// Pushes steps of a constant level with a threshold of 20 dB. Returns whether the gate ends open.
bool push_level(TalkerGate& gate, double level_db, Duration duration, bool is_speech = true) {
  for (Duration time{}; time < duration; time += 20ms)
    gate.push(db_to_power(level_db), is_speech, 20ms, db_to_power(-20));
  return gate.is_open();
}

}  // namespace

TEST(endpointer_applies_min_speech_min_pause_padding_and_threshold) {
  CHECK_EQ(run_endpointer("..5..555..", {}), "..S..Sss..");
  CHECK_EQ(run_endpointer("..5..555..", {{"min-speech", 0.02}}), ".....Sss..");
  CHECK_EQ(run_endpointer("....5..5...5", {{"min-pause", 0.03}}), "....Ssss...S");
  CHECK_EQ(run_endpointer("....5..5...5...", {{"padding", 0.01}}), "...Ssssss.Sss..");
  CHECK_EQ(run_endpointer("..5511..", {{"threshold", 0.9}}), "..Ss....");
  CHECK_EQ(run_endpointer("..555..", {{"min-pause", 0.03}}), "Sssssss");
}

TEST(endpointer_pads_a_pause_at_either_end_of_the_stream_on_one_side) {
  CHECK_EQ(run_endpointer("....5......5....", {{"padding", 0.03}}), ".Ssssssssssssss.");
  CHECK_EQ(run_endpointer("...5.......5...", {{"padding", 0.03}}), "Sssssss.Sssssss");
}

TEST(endpointer_pre_padding_and_post_padding_override_padding) {
  const std::string input = "......5......5......";
  CHECK_EQ(run_endpointer(input, {{"pre-padding", 0.02}}), "....Sss....Sss......");
  CHECK_EQ(run_endpointer(input, {{"post-padding", 0.02}}), "......Sss....Sss....");
  CHECK_EQ(run_endpointer(input, {{"padding", 0.03}, {"pre-padding", 0.0}}),
           "......Ssss...Ssss...");
  CHECK_EQ(run_endpointer(input, {{"padding", 0.01}, {"post-padding", 0.04}}),
           ".....Ssssss.Ssssss..");
  CHECK_EQ(run_endpointer(input, {{"pre-padding", 0.01}, {"post-padding", 0.05}}),
           ".....Ssssssssssssss.");
  CHECK_ERROR(
      "the padding before (0.04 s) and after (0.06 s)",
      run_endpointer("", {{"max-speech", 0.1}, {"pre-padding", 0.04}, {"post-padding", 0.06}}));
}

TEST(endpointer_delay_includes_pre_padding_but_not_post_padding) {
  CHECK(Endpointer({.pre_padding = 1s}, 20ms).get_delay() == 1s + 60ms);
  CHECK(Endpointer({.padding = 1s, .pre_padding = 20ms}, 20ms).get_delay() == 120ms + 60ms);
}

// find_segments() checks that no step waits for longer than get_delay().
TEST(endpointer_delay_counts_padding_once) {
  CHECK(Endpointer({}, 20ms).get_delay() == 120ms + 60ms);
  CHECK(Endpointer({.padding = 1s}, 20ms).get_delay() == 1s + 60ms);
  for (const std::size_t pause_steps : {99, 100, 101, 199, 200, 201, 400}) {
    const std::string utterance = std::string(pause_steps, '.') + "555555";
    find_segments(utterance + utterance, {{"padding", 1.0}, {"min-speech", 0.06}});
  }
}

TEST(endpointer_confidence_does_not_depend_on_padding) {
  const auto sigmoid = [](double log_odds) { return 1 / (1 + std::exp(-log_odds)); };
  const std::string pause(20, '.');
  for (const double padding : {0.0, 0.01, 0.03, 0.15}) {
    // The pause of one step is under min-pause, and counts. That of five steps does not.
    const Segments segments = find_segments(fmt::format("{0}33.33.....33.33{0}", pause),
                                            {{"padding", padding}, {"min-pause", 0.02}});
    CHECK_EQ(segments.size(), padding < 0.025 ? 5 : 3);
    for (const Segment& segment : segments)
      CHECK_NEAR(segment.confidence,
                 segment.label == "speech" ? (4 * sigmoid(3) + sigmoid(-5)) / 5 : sigmoid(5), 1e-6);
  }
  const Segments parts =
      find_segments(pause + "444442333" + pause, {{"padding", 0.02}, {"max-speech", 0.1}});
  CHECK_EQ(join_labels(parts), "non-speech speech speech non-speech");
  CHECK_NEAR(parts[1].confidence, sigmoid(4), 1e-6);
  CHECK_NEAR(parts[2].confidence, (sigmoid(2) + 3 * sigmoid(3)) / 4, 1e-6);
}

TEST(endpointer_splits_at_lowest_score_when_max_speech_is_exceeded) {
  CHECK_EQ(run_endpointer("1999993999999929999", {{"max-speech", 0.1}}), "SsssssSsssssssSssss");
  CHECK_ERROR("max-speech is 0.05 s, but must be longer than min-speech (0.1 s)",
              run_endpointer("", {{"max-speech", 0.05}, {"min-speech", 0.1}}));
}

TEST(endpointer_max_speech_leaves_no_segment_that_has_only_padding) {
  const Settings settings{{"max-speech", 0.1}, {"min-pause", 0.02}};
  const Settings pre_padded = Settings{{"pre-padding", 0.06}}.merge_defaults(settings);
  CHECK_EQ(run_endpointer("........99999999........", pre_padded), "..SsssssssssSsss........");
  CHECK_EQ(run_endpointer("99999999............", pre_padded), "Ssssssss............");
  const Settings post_padded = Settings{{"post-padding", 0.06}}.merge_defaults(settings);
  CHECK_EQ(run_endpointer("99999999............", post_padded), "Ssssssssss..........");
}

TEST_EACH(endpointer_segments_cover_random_input_and_respect_max_speech, 40) {
  std::mt19937 rng(case_index);
  std::string input_pattern;
  while (input_pattern.size() < 600)
    input_pattern.append(1 + rng() % 12, rng() % 3 == 0 ? '.' : static_cast<char>('1' + rng() % 9));
  const auto draw_seconds = [&] { return 0.01 * static_cast<double>(rng() % 6); };
  const std::string output_pattern = run_endpointer(
      input_pattern, {{"min-speech", draw_seconds()},
                      {"min-pause", draw_seconds()},
                      {"padding", draw_seconds()},
                      {case_index % 4 < 2 ? "pre-padding" : "post-padding", draw_seconds()},
                      {"max-speech", 0.2 * (case_index % 2)}});
  CHECK_EQ(output_pattern.size(), input_pattern.size());
  if (case_index % 2 == 1) CHECK(output_pattern.find(std::string(20, 's')) == std::string::npos);
}

TEST(statistical_vad_adapts_within_5_s_of_noise_level_step) {
  const Signal noise =
      concatenate_signals({make_white_noise(3, 0.003), make_white_noise(12, 0.03)});
  const Segments segments = run_vad(noise, false).segments;
  CHECK_EQ(segments.back().label, "non-speech");
  CHECK_NEAR(to_seconds(segments.back().start), 3 + 2.5, 2.5);
}

TEST(talker_gate_passes_any_level_until_a_louder_talker_speaks) {
  TalkerGate gate;
  CHECK(push_level(gate, -50, 30s));
  CHECK(push_level(gate, -20, 400ms));
  CHECK(push_level(gate, -50, TalkerGate::hold_duration));
  CHECK(!push_level(gate, -50, 20ms));
  CHECK(push_level(gate, -32, 40ms));
}

TEST(talker_level_survives_long_pauses_and_ignored_speech) {
  TalkerGate gate;
  push_level(gate, -20, 2s);
  push_level(gate, -80, 1h, false);
  CHECK(!push_level(gate, -50, 4min));
  CHECK(push_level(gate, -20, 100ms));
  CHECK(!push_level(gate, -50, 4min));
  CHECK(push_level(gate, -50, 2min));  // The level is learnt again after 5 minutes.
}

TEST(talker_level_is_not_raised_by_impacts_or_loud_noise) {
  TalkerGate gate;
  for (int impact_index = 0; impact_index < 5; ++impact_index) {
    push_level(gate, -40, 2s);
    push_level(gate, 0, 200ms);
    push_level(gate, 0, 3s, false);
  }
  CHECK(push_level(gate, -52, 1s));
}

TEST(talker_level_follows_a_talker_who_becomes_quieter) {
  TalkerGate gate;
  for (const double level_db : {-10, -25, -40, -55}) CHECK(push_level(gate, level_db, 22s));
}

TEST_EACH(relative_threshold_ignores_speech_30_db_down_but_not_12_db_down, 2) {
  const Signal speech = load_speech(4);
  const Signal pause = make_silence(1);
  const Signal signal = mix_signals(
      concatenate_signals({pause, scale_to_dbfs(speech, -20), pause, scale_to_dbfs(speech, -50),
                           pause, scale_to_dbfs(speech, -32)}),
      make_white_noise(15, 1e-4));
  const auto sum_speech_seconds = [](const Segments& segments, Duration start) {
    Segments selected_segments;
    std::ranges::copy_if(segments, std::back_inserter(selected_segments),
                         [&](const Segment& segment) {
                           return segment.start >= start && segment.start < start + 5s;
                         });
    return sum_labelled_seconds(selected_segments, "speech");
  };
  const auto ungated = run_vad(signal, case_index == 0);
  const auto gated = run_vad(signal, case_index == 0, {.relative_threshold_db = 20});
  CHECK(sum_speech_seconds(ungated.segments, 5500ms) > 2);
  CHECK_EQ(sum_speech_seconds(gated.segments, 5500ms), 0);
  CHECK_EQ(sum_speech_seconds(gated.state_changes, 5500ms), 0);
  for (const Duration start : {500ms, 10500ms})
    CHECK_NEAR(sum_speech_seconds(gated.segments, start),
               sum_speech_seconds(ungated.segments, start), 0.4);
}
