// Trains a classifier on one partition of a corpus, and tests it on each at every SNR.
#include "tool/experiment/trial_runner.hpp"

#include "base/algorithms.hpp"
#include "base/parallel.hpp"
#include "dsp/mono_converter.hpp"
#include "model/named_recipes.hpp"
#include "model/trainer.hpp"
#include "spectrum/spectrum_settings.hpp"
#include "tool/output/console.hpp"

namespace earmark::tool {
namespace {

template <typename T>
std::vector<T> remove_duplicates(const std::vector<T>& values) {
  std::vector<T> distinct_values;
  for (const T& value : values) {
    if (std::ranges::count(distinct_values, value) == 0) distinct_values.push_back(value);
  }
  return distinct_values;
}

/// The clips of one feature set, for every excerpt of a corpus at every SNR.
class CorpusFeatures {
 public:
  CorpusFeatures(const Corpus& corpus, const FeatureSet& features)
      : corpus_(corpus),
        noise_label_(corpus.find_noise_label()),
        recipe_(resolve_stage_settings(
            FeatureKind::audio, FeatureKind::clips, features.overrides,
            find_named_recipe({{"recipe", features.recipe_name}}).value_or(Settings{}))) {
    for (const Partition& partition : corpus.partitions) clips_.push_back(extract_clips(partition));
  }

  /// Returns the results on every partition.
  std::vector<ConfusionsBySnr> run_trial(const Trial& trial, unsigned seed) const {
    const auto classes = trial.is_binary ? std::vector<std::string>{"non-noise", noise_class_name}
                                         : corpus_.get_classes();
    Trainer trainer(Settings{{"classifier", trial.classifier}}.merge_defaults(recipe_), classes);
    for_each_clip(
        trial.training_partition_index, trial.training_snr_index, trial.is_binary,
        [&](FloatSpan clip, TrainingSet::Origin origin) { trainer.add_clip(clip, origin); });
    const Model model = trainer.train_model(seed).model;
    const std::size_t snr_count = experiment_snrs.size();
    std::vector results(clips_.size(), ConfusionsBySnr(snr_count, ConfusionMatrix(classes.size())));
    parallel_for(clips_.size() * snr_count, [&](std::size_t job_index) {
      ConfusionMatrix& confusion = results[job_index / snr_count][job_index % snr_count];
      for_each_clip(job_index / snr_count, job_index % snr_count, trial.is_binary,
                    [&](FloatSpan clip, TrainingSet::Origin origin) {
                      confusion.add_prediction(origin.label,
                                               argmax(model.predict(clip).class_probabilities));
                    });
    });
    return results;
  }

 private:
  /// Indexed by excerpt and then by SNR.
  using PartitionClips = std::vector<std::vector<RowBuffer>>;

  AlignedFloatVector resample_for_recipe(FloatSpan samples) const {
    MonoConverter converter({Corpus::rate_hz, 1}, get_sample_rate_hz(recipe_));
    const FloatSpan converted = converter.push(samples);
    return {converted.begin(), converted.end()};
  }

  // The noise comes from the same partition, and is added to the other classes only
  // (section 6.1.4).
  PartitionClips extract_clips(const Partition& partition) const {
    NoiseBank noise_bank = noise_label_ ? NoiseBank{} : NoiseBank::make_pink_noise();
    for (const CorpusExcerpt& excerpt : partition) {
      if (excerpt.label_index == noise_label_)
        noise_bank.add_recording(resample_for_recipe(excerpt.samples));
    }
    if (noise_bank.is_empty())
      throw Error("class noise has no audible audio at rate={}", get_sample_rate_hz(recipe_));
    PartitionClips clips(partition.size());
    parallel_for(partition.size(), [&](std::size_t i) {
      std::vector<SnrDb> snrs(experiment_snrs.begin(), experiment_snrs.end());
      if (partition[i].label_index == noise_label_) snrs.resize(1);
      NoisyExtractor extractor(recipe_, Weights{}, noise_bank, snrs, i);
      extractor.push(resample_for_recipe(partition[i].samples));
      clips[i] = extractor.finish_clips();
      clips[i].resize(experiment_snrs.size(), RowBuffer(clips[i].front()));
    });
    return clips;
  }

  /// Skips the clips 20 dB or more under their excerpt's loudest, as Chu removed inactive gaps.
  void for_each_clip(std::size_t partition_index, std::size_t snr_index, bool is_binary,
                     const std::function<void(FloatSpan, TrainingSet::Origin)>& callback) const {
    for (std::size_t i = 0; i < clips_[partition_index].size(); ++i) {
      const CorpusExcerpt& excerpt = corpus_.partitions[partition_index][i];
      const std::vector<RowBuffer>& clips = clips_[partition_index][i];
      const std::size_t binary_label = excerpt.label_index == noise_label_ ? 1 : 0;
      float max_energy = 0;
      for_each_row(
          clips.front().get_values(), clips.front().get_column_count(),
          [&](FloatSpan clip) { max_energy = std::max(max_energy, get_row_energy(clip)); });
      for (std::size_t clip_index = 0; clip_index < clips.front().get_row_count(); ++clip_index) {
        if (get_row_energy(clips.front()[clip_index]) <= max_energy / 100) continue;
        callback(clips[snr_index][clip_index],
                 {is_binary ? binary_label : excerpt.label_index, excerpt.group_index});
      }
    }
  }

  const Corpus& corpus_;
  std::optional<std::size_t> noise_label_;
  Settings recipe_;
  std::vector<PartitionClips> clips_;
};

}  // namespace

TrialResults::TrialResults(const Corpus& corpus, const std::vector<Trial>& trials, unsigned seed)
    : trials_(remove_duplicates(trials)), confusions_(trials_.size()) {
  const auto feature_sets =
      remove_duplicates(transform_to<std::vector<FeatureSet>>(trials_, &Trial::features));
  std::size_t step_number = 0;
  // Whole lines, so that the log of a long run shows the progress too.
  const auto print_step = [&](const std::string& description) {
    console::print_error(fmt::format("step {} of {}: {}", ++step_number,
                                     feature_sets.size() + trials_.size(), description));
  };
  for (const FeatureSet& feature_set : feature_sets) {
    print_step("extracting " + feature_set.recipe_name);
    const CorpusFeatures features(corpus, feature_set);
    for (std::size_t i = 0; i < trials_.size(); ++i) {
      if (trials_[i].features != feature_set) continue;
      print_step(fmt::format("training {} on {}", trials_[i].classifier, feature_set.recipe_name));
      confusions_[i] = features.run_trial(trials_[i], seed);
    }
  }
}

const ConfusionsBySnr& TrialResults::get_confusions(const Trial& trial,
                                                    std::size_t partition_index) const {
  return confusions_.at(std::ranges::find(trials_, trial) - trials_.begin()).at(partition_index);
}

}  // namespace earmark::tool
