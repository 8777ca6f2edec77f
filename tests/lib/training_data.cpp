// Tests of the preparation of training audio: excerpts of equal lengths, and duplicate detection.
#include "base/algorithms.hpp"
#include "lib/analysis.hpp"
#include "ml/validation.hpp"
#include "model/duplicate_finder.hpp"
#include "model/excerpt_extractor.hpp"
#include "model/named_recipes.hpp"

using namespace earmark;
using namespace earmark::test;
using namespace std::chrono_literals;

namespace {

/// Takes the lengths of each class's recordings.
std::vector<ExcerptPlan> plan_classes(const std::vector<std::vector<Duration>>& lengths_by_class,
                                      bool has_state = true) {
  std::vector<RecordingExtent> recordings;
  for (std::size_t label = 0; label < lengths_by_class.size(); ++label) {
    for (const Duration length : lengths_by_class[label])
      recordings.push_back({length, {{label, length}}});
  }
  return plan_excerpts(recordings, 1s, has_state);
}

bool is_unchanged(const std::vector<ExcerptPlan>& plans) {
  return std::ranges::all_of(plans, &ExcerptPlan::empty);
}

std::vector<std::size_t> group_signals(const std::vector<Signal>& signals) {
  return find_duplicate_groups(
      transform_to<std::vector<RecordingFingerprint>>(signals, [](const Signal& signal) {
        FingerprintExtractor extractor;
        extractor.push(resample_signal(signal, rate_hz, FingerprintExtractor::rate_hz));
        return extractor.finish_fingerprint();
      }));
}

}  // namespace

// Class 0 has 40% of its time in recordings of 2 s, and 60% in one of 6 s.
TEST(plan_excerpts_gives_long_class_the_length_distribution_of_short_class) {
  const auto plans = plan_classes({{2s, 6s, 2s}, {60s}});
  for (const std::size_t i : {0, 1, 2}) {
    CHECK_EQ(plans[i].size(), 1);
    CHECK_EQ(plans[i][0].repetition_indices.size(), 1);
  }
  std::map<Duration, int> counts;
  Duration end{};
  for (const Excerpt& excerpt : plans[3]) {
    CHECK(excerpt.start == std::exchange(end, end + excerpt.duration));
    CHECK_EQ(excerpt.repetition_indices.size(), 1);
    ++counts[excerpt.duration];
  }
  CHECK(counts == std::map<Duration, int>{{2s, 12}, {6s, 6}});
}

// Half of each class is repetitions. Class 0 has them all in one file, and class 1 in every file.
TEST(balanced_sample_keeps_the_fraction_of_repetitions_in_each_class) {
  TrainingSet examples({.feature_count = 1, .class_count = 2});
  for (std::size_t i = 0; i < 200; ++i) {
    const bool is_repetition = i % 2 == 1;
    examples.add_example(Signal{0}, {0, is_repetition ? 0 : i, 0, is_repetition});
    examples.add_example(Signal{0}, {1, 200 + i / 2, 0, is_repetition});
  }
  std::array<int, 2> repetition_counts{};
  const TrainingSet sample = draw_balanced_sample(examples, 80, 1);
  for (const auto& origin : sample.origins)
    repetition_counts[origin.label] += origin.is_repetition ? 1 : 0;
  CHECK(repetition_counts == std::array{20, 20});
}

TEST(plan_excerpts_overlaps_last_excerpt_instead_of_shortening_it) {
  const ExcerptPlan plan = plan_classes({{4s}, {9s}})[1];
  CHECK(transform_to<std::vector<Duration>>(plan, &Excerpt::start) ==
        std::vector<Duration>{0s, 4s, 5s});
  CHECK(plan.back().duration == 4s);
}

TEST(plan_excerpts_leaves_equal_lengths_single_clips_and_stateless_recipes_unchanged) {
  CHECK(is_unchanged(plan_classes({{3s, 40s}, {40s, 3s, 3s, 40s}})));
  CHECK(is_unchanged(plan_classes({{300ms}, {900ms}})));
  CHECK(is_unchanged(plan_classes({{4s}, {40s}}, false)));
  CHECK_EQ(plan_classes({{500ms}, {40s}}, false)[1].size(), 80);
}

TEST(has_stream_state_detects_network_and_mean_subtraction) {
  const auto model = load_builtin_model("default");
  for (const std::string name : {"network-mfcc", "mfcc-cms", "mfcc-con", "spec-con"}) {
    const Settings recipe = find_named_recipe({{"recipe", name}}).value_or(Settings{});
    CHECK_EQ(has_stream_state(recipe, model->get_weights()), !name.ends_with("-con"));
  }
}

// Each second of the signal has its own level, which identifies the source of a clip.
TEST_EACH(excerpt_extractor_maps_clips_to_their_source_times, 2) {
  Signal signal;
  for (int second = 0; second < 6; ++second)
    append_values(signal, make_sine(1000, 1, 0.1 * (second + 1)));
  const ExcerptPlan plan{{1s, 2s, {1, 3}}, {2s, 3s}, {5s, 2s}, {7s, 2s}};
  const Settings recipe = resolve_recipe({});
  const Weights weights;
  const NoiseBank noise_bank;
  const auto snrs = parse_snrs("clean");
  ExcerptExtractor extractor(plan, recipe, weights, noise_bank, snrs, 1);
  for_each_random_chunk(signal, case_index, 1, [&](FloatSpan chunk) { extractor.push(chunk); });
  std::vector<double> start_times;
  for (const ExcerptClips& excerpt : extractor.finish_clips()) {
    for (std::size_t i = 0; i < excerpt.clips_by_snr[0].get_row_count(); ++i) {
      start_times.push_back(to_seconds(excerpt.get_clip_range(i, 1s).first));
      CHECK_NEAR(std::sqrt(2 * get_row_energy(excerpt.clips_by_snr[0][i])),
                 0.1 * (start_times.back() + 1), 0.01);
    }
  }
  CHECK(start_times == std::vector<double>{1, 2, 1, 2, 1, 2, 2, 3, 4, 5});
}

TEST(find_duplicate_groups_links_trimmed_and_noisy_copies_but_not_other_audio) {
  const Signal speech = load_speech(8);
  const Signal first_half(speech.begin(), speech.begin() + 4 * rate_hz);
  const Signal second_half(speech.begin() + 4 * rate_hz, speech.end());
  const Signal trimmed(first_half.begin() + 5000, first_half.end() - 7000);
  const Signal noisy =
      mix_signals(scale_to_dbfs(second_half, -30), make_white_noise(4, 0.001));  // 30 dB SNR.
  CHECK(group_signals({first_half, second_half, load_music(4), trimmed, noisy}) ==
        std::vector<std::size_t>{0, 1, 2, 0, 1});
}

TEST(find_duplicate_groups_links_only_exact_copies_of_tones_and_never_silence) {
  CHECK(group_signals({make_sine(440, 2),
                       make_sine(450, 2),
                       make_sine(440, 2),
                       make_silence(2),
                       make_silence(2),
                       {}}) == std::vector<std::size_t>{0, 1, 0, 3, 4, 5});
}
