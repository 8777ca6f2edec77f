// Tests of sound event detection: its layers, its tracker, its engine and its label files.
#include <fstream>

#include "engine/event_engine.hpp"
#include "formats/labels/event_writer.hpp"
#include "lib/analysis.hpp"
#include "lib/label_files.hpp"
#include "nn/conv_2d.hpp"

using namespace earmark;
using namespace earmark::test;
using namespace std::chrono_literals;

namespace {

using Changes = std::vector<EventChange>;

std::string describe_changes(const Changes& changes) {
  std::string text;
  for (const auto& [event, has_ended] : changes) {
    text += has_ended ? describe_segments({event})
                      : fmt::format("({} {})", to_seconds(event.start), event.label);
  }
  return text;
}

Changes track_probabilities(const Signal& probabilities, EventTracker::Config config) {
  EventTracker tracker({"a"}, 1s, config);
  Changes changes;
  for (const float& probability : probabilities) tracker.push_row({&probability, 1}, changes);
  tracker.drain(changes);
  return changes;
}

SharedEventModel load_tone_model() { return load_event_model(std::getenv("TONE_EVENT_MODEL")); }

/// A low tone from 1 to 5 s, and a high one from 2 to 3 s and from 7 to 8 s.
Signal make_tone_events() {
  const Signal high_tone = make_sine(3900, 1, 0.3);
  return mix_signals(
      concatenate_signals({make_silence(1), make_sine(700, 4, 0.3), make_silence(3)}),
      concatenate_signals({make_silence(2), high_tone, make_silence(4), high_tone}));
}

Signal compute_probabilities(const Signal& signal, unsigned chunk_seed) {
  EventEngine engine(load_event_model(default_event_model_name), {});
  Signal probabilities;
  const auto collect_steps = [&] {
    engine.for_each_step([&](const EventEngine::StepScores& step) {
      probabilities.insert(probabilities.end(), step.probabilities.begin(),
                           step.probabilities.end());
    });
  };
  for_each_random_chunk(signal, chunk_seed, 1, [&](FloatSpan chunk) {
    engine.push_samples({AudioFormat{rate_hz, 1}, chunk});
    collect_steps();
  });
  engine.drain();
  collect_steps();
  return probabilities;
}

std::string write_events(const std::string& format_name, const Changes& changes, bool is_live) {
  EventWriter writer(get_label_format(format_name), "", {}, is_live);
  std::string text = writer.format_header();
  for (const EventChange& change : changes) text += writer.format_change(change);
  return text + writer.format_footer(0s, 100s);
}

const Changes nested_changes{{{1s, 2s, "rain"}},
                             {{2s, 3s, "dog"}},
                             {{2s, 3s, "dog", 0.75}, true},
                             {{1s, 9s, "rain", 0.5}, true}};

}  // namespace

TEST_EACH(conv_2d_matches_its_definition, 4) {
  constexpr int band_count = 6;
  constexpr int channel_count = 2;
  constexpr int filter_count = 3;
  constexpr int step_count = 12;
  const Conv2d::Axis time = case_index % 2 == 0 ? Conv2d::Axis{3, 1} : Conv2d::Axis{4, 3};
  const Conv2d::Axis frequency = case_index < 2 ? Conv2d::Axis{3, 1} : Conv2d::Axis{4, 2};
  const std::size_t patch_size = time.tap_count * frequency.tap_count * channel_count;
  const Signal kernel = make_white_noise(0.01, 0.3, 1);
  const Signal input = make_white_noise(0.01, 1, 2);
  const AlignedFloatVector bias{0.1F, 0, -0.1F};
  const Weights weights(
      {{"weight",
        {{patch_size, filter_count}, {kernel.data(), kernel.data() + patch_size * filter_count}}},
       {"bias", {{filter_count}, bias}}});
  constexpr std::size_t row_size = std::size_t{band_count} * channel_count;
  Conv2d layer(weights, row_size, {band_count, time, frequency});
  Signal output(step_count / time.stride * layer.get_output_count());
  layer.forward(FloatSpan(input).first(step_count * row_size), output);

  for (std::size_t index = 0; index < output.size(); ++index) {
    const std::size_t filter = index % filter_count;
    const std::size_t end_step = (index / layer.get_output_count() + 1) * time.stride;
    const std::size_t first_band =
        index % layer.get_output_count() / filter_count * frequency.stride;
    double expected = bias[filter];
    for (std::size_t tap = 0; tap < patch_size; ++tap) {
      // An index before the first step or band wraps around to a large value.
      const std::size_t step =
          end_step - time.tap_count + tap / channel_count / frequency.tap_count;
      const std::size_t band = first_band - 1 + tap / channel_count % frequency.tap_count;
      if (step >= step_count || band >= band_count) continue;
      expected += input[step * row_size + band * channel_count + tap % channel_count] *
                  kernel[tap * filter_count + filter];
    }
    CHECK_NEAR(output[index], std::max(expected, 0.0), 2e-3);
  }
}

TEST(log_mel_spectrum_measures_white_noise_over_its_floor) {
  LogMelSpectrum spectrum;
  RowBuffer rows(LogMelSpectrum::band_count + 1);
  spectrum.push(make_white_noise(10, 0.01), rows);
  // Noise at -40 dBFS has 10,000 times the power of the floor, in every band.
  for (std::size_t band = 1; band < LogMelSpectrum::band_count; ++band) {
    double sum = 0;
    for (std::size_t row = 0; row < rows.get_row_count(); ++row) sum += std::expm1(rows[row][band]);
    CHECK_NEAR(sum / static_cast<double>(rows.get_row_count()), 10000, 1500);
  }
}

TEST(event_network_matches_pytorch) {
  const Signal probabilities = compute_probabilities(make_reference_signal(), 0);
  std::ifstream file(MODELS_DIR "/events.reference.txt");
  std::size_t index = 0;
  for (double logit = 0; file >> logit; ++index)
    CHECK_NEAR(std::log(probabilities.at(index) / (1 - probabilities.at(index))), logit, 0.05);
  CHECK_EQ(index, probabilities.size());
}

TEST_EACH(event_probabilities_are_independent_of_chunk_sizes, 2) {
  const Signal signal = load_speech(3.07);
  const Signal expected = compute_probabilities(signal, 0);
  CHECK_EQ(expected.size(), 16 * load_event_model("events")->get_classes().size());
  CHECK(compute_probabilities(signal, case_index + 1) == expected);
}

TEST(event_tracker_averages_three_steps_and_has_hysteresis) {
  // With the weights 0.2, 0.6 and 0.2, the scores are 0, 0.1, 0.5, 0.8, 0.6, 0.5, 0.4 and 0.125.
  const Changes changes =
      track_probabilities({0, 0, 0.5, 1, 0.5, 0.5, 0.5, 0}, {.threshold = 0.7, .min_gap = 1s});
  CHECK_EQ(describe_changes(changes), "(3 a)[3 6 a]");
  CHECK_NEAR(changes.back().event.confidence, 0.8, 1e-6);
  CHECK_EQ(describe_changes(track_probabilities({0, 0, 0.9, 0, 0}, {0.5, 1s})), "(2 a)[2 3 a]");
  CHECK(track_probabilities({0, 0, 0.8, 0, 0}, {0.5, 1s}).empty());
}

TEST(event_tracker_bridges_only_gaps_under_min_gap) {
  const Signal probabilities{1, 1, 1, 0, 0, 0, 1, 1};
  CHECK_EQ(describe_changes(track_probabilities(probabilities, {0.5, 3s})),
           "(0 a)[0 3 a](6 a)[6 8 a]");
  CHECK_EQ(describe_changes(track_probabilities(probabilities, {0.5, 4s})), "(0 a)[0 8 a]");
}

TEST_EACH(event_engine_reports_overlapping_events_within_its_delay, 2) {
  const std::size_t input_rate_hz = case_index == 0 ? rate_hz : 44100;
  const Signal signal = resample_signal(make_tone_events(), rate_hz, input_rate_hz);
  EventEngine engine(load_tone_model(), {});
  Changes changes;
  const std::size_t block_size = input_rate_hz / 100;
  for (std::size_t offset = 0; offset + block_size <= signal.size(); offset += block_size) {
    engine.push_samples(
        {AudioFormat{input_rate_hz, 1}, FloatSpan(signal).subspan(offset, block_size)});
    for (const EventChange& change : engine.pull_changes()) {
      if (!change.has_ended)
        CHECK(engine.get_end_time() <= change.event.start + engine.get_max_delay() + 10ms);
      changes.push_back(change);
    }
  }
  CHECK(engine.get_max_delay() < 1500ms);
  CHECK_EQ(describe_changes(changes), "(1 low-tone)(2 high-tone)[2 3 high-tone][1 5 low-tone]");
  engine.drain();
  CHECK_EQ(describe_changes(engine.pull_changes()), "(7 high-tone)[7 8 high-tone]");
}

TEST(event_engine_ends_events_at_a_jump_in_the_timestamps) {
  EventEngine engine(load_tone_model(), {.labels = " Low-Tone,"});
  const Signal signal = mix_signals(make_sine(700, 1, 0.3), make_sine(3900, 1, 0.3));
  for (const Duration start_time : {10s, 20s})
    engine.push_samples({AudioFormat{rate_hz, 1}, FloatSpan(signal), start_time});
  engine.drain();
  CHECK_EQ(describe_changes(engine.pull_changes()),
           "(10 low-tone)[10 11 low-tone](20 low-tone)[20 21 low-tone]");
}

TEST(event_engine_rejects_unknown_labels_and_models_of_the_other_tier) {
  CHECK_ERROR("no sound event \"dog\"; its classes are: low-tone, high-tone",
              EventEngine(load_tone_model(), {.labels = "low-tone,dog"}));
  CHECK_ERROR("model default: it is a model of classes", load_event_model("default"));
  CHECK_ERROR("model events: it is a model of sound events", load_model("events"));
}

TEST(event_writer_sorts_by_start_unless_it_is_live) {
  CHECK_EQ(write_events("audacity", nested_changes, false),
           "1.000\t9.000\train\n2.000\t3.000\tdog\n");
  CHECK_EQ(write_events("audacity", nested_changes, true),
           "2.000\t3.000\tdog\n1.000\t9.000\train\n");
  CHECK_EQ(write_events("vtt", nested_changes, true), write_events("vtt", nested_changes, false));
}

TEST(event_writer_names_each_combination_of_events_in_chapters) {
  CHECK_EQ(write_events("chapters", nested_changes, false),
           format_labels("chapters", {{0s, 1s, "no-event"},
                                      {1s, 2s, "rain"},
                                      {2s, 3s, "dog + rain"},
                                      {3s, 9s, "rain"},
                                      {9s, 100s, "no-event"}}));
}

TEST_EACH(label_formats_round_trip_random_events, 4) {
  const std::string format = std::array{"csv", "audacity", "rttm", "textgrid"}[case_index];
  std::mt19937 rng(case_index);
  for (int trial_index = 0; trial_index < 30; ++trial_index) {
    EventTracker tracker({"dog", "music", "other", "silence"}, 200ms, {0.6, 400ms});
    Changes changes;
    for (int step_index = 0; step_index < 40; ++step_index) {
      std::array<float, 4> probabilities{};
      std::ranges::generate(probabilities, [&] { return static_cast<float>(rng() % 2); });
      tracker.push_row(probabilities, changes);
    }
    tracker.drain(changes);
    Segments expected;
    for (const auto& [event, has_ended] : changes) {
      if (has_ended) expected.push_back(event);
    }
    Segments actual = read_label_bytes(get_label_format(format).extension,
                                       write_events(format, changes, trial_index % 2 == 0), "",
                                       ResultTier::events)
                          .segments;
    for (Segments* events : {&expected, &actual})
      std::ranges::sort(*events, {}, [](const Segment& e) { return std::tie(e.start, e.label); });
    CHECK(!expected.empty());
    CHECK_EQ(describe_segments(actual), describe_segments(expected));
  }
}
