// Extracts the clips of a dataset's recordings, with noise added at each requested SNR.
#pragma once

#include "model/excerpt_extractor.hpp"
#include "tool/input/inputs.hpp"
#include "tool/output/output_file.hpp"
#include "tool/training/dataset.hpp"

namespace earmark::tool {

struct ExtractionOptions {
  DatasetOptions dataset;
  InputOptions input;
  std::optional<std::string> snr_list;
  std::optional<std::string> noise_path;
  std::size_t seed = 1;

  static SettingsTable<ExtractionOptions> make_table();
};

/// Adds the dataset's files and the noise files to the inputs of `policy`, and returns it.
OutputPolicy add_dataset_inputs(OutputPolicy policy, const Dataset& dataset,
                                const ExtractionOptions& options);

class DatasetExtractor {
 public:
  /// Called on any thread, once for each selected track and channel of a recording.
  using ClipCallback =
      std::function<void(std::size_t recording_index, std::vector<ExcerptClips> excerpts)>;

  DatasetExtractor(const ExtractionOptions& options, const Settings& recipe, Weights weights);

  const std::vector<SnrDb>& get_snrs() const { return snrs_; }
  unsigned get_seed() const { return seed_; }
  const TrackSelection& get_selection() const { return selection_; }
  /// Returns whether every file was read without an error. `plans` has an element for each
  /// recording. `check_clip_count` receives the running total of clips. An Error that it throws
  /// stops the reading, and is rethrown as a FatalError.
  bool extract_features(
      const Dataset& dataset, const std::vector<ExcerptPlan>& plans, const ClipCallback& on_clips,
      const std::function<void(std::size_t)>& check_clip_count = [](std::size_t /*count*/) {
      }) const;

 private:
  bool load_noise_files(const std::filesystem::path& root);

  TrackSelection selection_;
  Settings recipe_;
  Weights weights_;
  std::vector<SnrDb> snrs_;
  unsigned seed_;
  NoiseBank noise_bank_;
  bool is_noise_complete_ = true;
};

}  // namespace earmark::tool
