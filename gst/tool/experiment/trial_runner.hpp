// Trains a classifier on one partition of a corpus, and tests it on each at every SNR.
#pragma once

#include <array>

#include "ml/confusion_matrix.hpp"
#include "model/noisy_extractor.hpp"
#include "tool/experiment/corpus.hpp"

namespace earmark::tool {

constexpr std::array<SnrDb, 6> experiment_snrs{INFINITY, 20, 15, 10, 5, 0};

constexpr std::size_t get_snr_index(SnrDb snr) {
  return std::ranges::find(experiment_snrs, snr) - experiment_snrs.begin();
}

struct FeatureSet {
  std::string recipe_name;
  Settings overrides = {};

  bool operator==(const FeatureSet&) const = default;
};

struct Trial {
  FeatureSet features;
  std::string classifier = "svm";
  std::size_t training_partition_index = 0;
  std::size_t training_snr_index = 0;
  bool is_binary = false;  ///< all classes but noise are merged into one

  bool operator==(const Trial&) const = default;
};

using ConfusionsBySnr = std::vector<ConfusionMatrix>;

class TrialResults {
 public:
  /// Runs each distinct trial once, and prints a line of progress before each step.
  TrialResults(const Corpus& corpus, const std::vector<Trial>& trials, unsigned seed);

  /// `trial` must be one of those that were run.
  const ConfusionsBySnr& get_confusions(const Trial& trial, std::size_t partition_index) const;

 private:
  std::vector<Trial> trials_;
  std::vector<std::vector<ConfusionsBySnr>> confusions_;  ///< by trial and then by partition
};

}  // namespace earmark::tool
