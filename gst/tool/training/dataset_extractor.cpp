// Extracts the clips of a dataset's recordings, with noise added at each requested SNR.
#include "tool/training/dataset_extractor.hpp"

#include "base/algorithms.hpp"
#include "engine/sample_engine.hpp"
#include "features/pooling.hpp"
#include "spectrum/spectrum_settings.hpp"
#include "tool/jobs.hpp"
#include "tool/output/console.hpp"

namespace earmark::tool {
namespace {

constexpr std::size_t max_noise_seconds = 60;
constexpr const char* default_snr_list = "clean";

/// The ratio of the clips that `plan` yields to those of the whole recording.
double compute_clip_ratio(const ExcerptPlan& plan, Duration hop) {
  if (plan.empty()) return 1;
  const std::size_t clip_count = sum_values(plan, [&](const Excerpt& excerpt) {
    return duration_to_hops_ceil(excerpt.duration, hop) * (1 + excerpt.repetition_indices.size());
  });
  return to_seconds(hops_to_duration(clip_count, hop)) /
         to_seconds(plan.back().start + plan.back().duration);
}

}  // namespace

SettingsTable<ExtractionOptions> ExtractionOptions::make_table() {
  using S = ExtractionOptions;
  return {
      &S::dataset,
      &S::input,
      {"snr", &S::snr_list, "Add noise at each of these SNRs in dB, as in clean,20,10",
       default_snr_list},
      {"noise", &S::noise_path, "A file or directory of noise for --snr; pink noise if not given"},
      {"seed", &S::seed, {0, 4'000'000'000}, "Seed of the random number generators"},
  };
}

OutputPolicy add_dataset_inputs(OutputPolicy policy, const Dataset& dataset,
                                const ExtractionOptions& options) {
  for (const Recording& recording : dataset.recordings) {
    policy.add_input(recording.path);
    policy.add_input(recording.label_file);
  }
  for (const auto& path : list_files_recursively(options.noise_path.value_or("")))
    policy.add_input(path);
  return policy;
}

DatasetExtractor::DatasetExtractor(const ExtractionOptions& options, const Settings& recipe,
                                   Weights weights)
    : selection_(options.input.tracks),
      recipe_(recipe),
      weights_(std::move(weights)),
      snrs_(parse_snrs(options.snr_list.value_or(default_snr_list))),
      seed_(static_cast<unsigned>(options.seed)) {
  if (options.noise_path) {
    if (!options.snr_list) throw Error("--noise requires --snr");
    is_noise_complete_ = load_noise_files(*options.noise_path);
  } else if (options.snr_list) {
    noise_bank_ = NoiseBank::make_pink_noise();
  }
}

bool DatasetExtractor::load_noise_files(const std::filesystem::path& root) {
  const auto files = list_files_recursively(root);
  const std::size_t rate_hz = get_sample_rate_hz(recipe_);
  std::vector<AlignedFloatVector> recordings(files.size());
  const bool success = run_ordered_jobs(files.size(), [&](std::size_t file_index) {
    const auto append_samples = [&](FloatSpan samples) {
      if (recordings[file_index].size() < max_noise_seconds * rate_hz)
        recordings[file_index].insert(recordings[file_index].end(), samples.begin(), samples.end());
    };
    PaddedSampleEngine engine(rate_hz, 0, append_samples);
    return feed_engine(files[file_index], engine);
  });
  for (AlignedFloatVector& recording : recordings) noise_bank_.add_recording(std::move(recording));
  if (noise_bank_.is_empty()) throw Error("--noise {} has no audible audio", root.string());
  return success;
}

bool DatasetExtractor::extract_features(
    const Dataset& dataset, const std::vector<ExcerptPlan>& plans, const ClipCallback& on_clips,
    const std::function<void(std::size_t)>& check_clip_count) const {
  const std::size_t recording_count = dataset.recordings.size();
  const std::size_t rate_hz = get_sample_rate_hz(recipe_);
  const double clips_per_sample =
      static_cast<double>(snrs_.size()) /
      (static_cast<double>(rate_hz) * to_seconds(get_clip_hop(recipe_)));
  std::atomic<std::size_t> sample_count = 0;
  const auto add_samples = [&](std::size_t added_count) {
    try {
      check_clip_count(static_cast<std::size_t>(static_cast<double>(sample_count += added_count) *
                                                clips_per_sample));
    } catch (const Error& error) {
      throw FatalError(error.what());
    }
  };
  const bool success = run_ordered_jobs(recording_count, [&](std::size_t recording_index) {
    const Recording& recording = dataset.recordings[recording_index];
    return selection_.read_input(make_input(recording.path), [&](InputPass& pass) {
      const double clip_ratio = compute_clip_ratio(plans[recording_index], get_clip_hop(recipe_));
      ExcerptExtractor extractor(plans[recording_index], recipe_, weights_, noise_bank_, snrs_,
                                 seed_ * recording_count + recording_index);
      PaddedSampleEngine engine(rate_hz, pass.get_channel_number(), [&](FloatSpan samples) {
        add_samples(static_cast<std::size_t>(clip_ratio * static_cast<double>(samples.size())));
        extractor.push(samples);
      });
      console::show_progress(
          fmt::format("reading file {} of {}", recording_index + 1, recording_count));
      pass.feed_engines({&engine});
      if (!pass.has_lost_data()) recording.check_label_times(engine.get_duration());
      on_clips(recording_index, extractor.finish_clips());
    });
  });
  return success && is_noise_complete_;
}

}  // namespace earmark::tool
