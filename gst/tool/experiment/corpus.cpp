// The audio of `earmark experiment`: excerpts of a corpus's files, in partitions.
#include "tool/experiment/corpus.hpp"

#include <fmt/ranges.h>

#include <random>

#include "base/algorithms.hpp"
#include "dsp/simd.hpp"
#include "engine/sample_engine.hpp"
#include "model/duplicate_finder.hpp"
#include "model/recipe.hpp"
#include "tool/input/inputs.hpp"
#include "tool/output/console.hpp"

namespace earmark::tool {
namespace {

constexpr std::size_t max_excerpt_sample_count = 10 * Corpus::rate_hz;

Dataset list_class_directories(const std::string& directory) {
  if (!is_existing_directory(directory)) throw Error("{}: not a directory", directory);
  Dataset dataset({directory}, {});
  if (const auto& label_file = dataset.recordings.front().label_file; !label_file.empty()) {
    throw Error("{}: experiments need a subdirectory for each class, not label files such as {}",
                directory, label_file.string());
  }
  if (dataset.classes.size() < 2)
    throw Error("{}: {} is the only class, and an experiment needs two", directory,
                dataset.classes.front());
  return dataset;
}

/// Sets `excerpt` to the samples from `start_index`. Returns the number of samples in the file, or
/// null if it has printed an error.
std::optional<std::size_t> read_excerpt(const std::filesystem::path& path, std::size_t start_index,
                                        AlignedFloatVector& excerpt) {
  excerpt.clear();
  std::size_t sample_count = 0;
  PaddedSampleEngine engine(Corpus::rate_hz, 0, [&](FloatSpan block) {
    const auto find_sample = [&](std::size_t index) {
      return block.data() +
             (std::clamp(index, sample_count, sample_count + block.size()) - sample_count);
    };
    excerpt.insert(excerpt.end(), find_sample(start_index),
                   find_sample(start_index + max_excerpt_sample_count));
    sample_count += block.size();
  });
  if (!feed_engine(path, engine)) return {};
  return sample_count;
}

/// A long file is read twice, since only decoding gives its exact length. Returns null if it has
/// printed an error.
std::optional<AlignedFloatVector> read_central_excerpt(const std::filesystem::path& path) {
  AlignedFloatVector excerpt;
  const auto sample_count = read_excerpt(path, 0, excerpt);
  if (!sample_count) return {};
  const std::size_t start_index = (*sample_count - excerpt.size()) / 2;
  if (start_index > 0 && !read_excerpt(path, start_index, excerpt)) return {};
  excerpt.shrink_to_fit();
  return excerpt;
}

/// Appends excerpts of one class's shuffled files, until they total `duration`.
bool read_class(const Dataset& dataset, std::size_t label_index, Duration duration, unsigned seed,
                Partition& excerpts) {
  std::vector<std::filesystem::path> paths;
  for (const Recording& recording : dataset.recordings) {
    if (recording.reference_segments.front().label == dataset.classes[label_index])
      paths.push_back(recording.path);
  }
  std::ranges::shuffle(paths, std::mt19937(seed));
  console::print_error(fmt::format("reading class {}", dataset.classes[label_index]));
  const double silence_floor_db = SmoothingSettings{}.resolve_defaults({}).silence_floor_db;
  bool success = true;
  for (const auto& path : paths) {
    if (duration <= Duration{}) break;
    auto samples = read_central_excerpt(path);
    if (!samples) {
      success = false;
    } else if (simd::dot(*samples, *samples) <=
               db_to_power(silence_floor_db) * static_cast<float>(samples->size())) {
      console::print_error(fmt::format("{}: not used, since its excerpt is under {} dBFS",
                                       path.string(), silence_floor_db));
    } else {
      duration -= from_samples(std::ssize(*samples), Corpus::rate_hz);
      excerpts.push_back({label_index, 0, std::move(*samples)});
    }
  }
  return success;
}

RecordingFingerprint compute_fingerprint(const CorpusExcerpt& excerpt) {
  MonoConverter converter({Corpus::rate_hz, 1}, FingerprintExtractor::rate_hz);
  FingerprintExtractor extractor;
  extractor.push(converter.push(FloatSpan(excerpt.samples)));
  return extractor.finish_fingerprint();
}

/// Assigns each class's excerpts to the partitions in turn. A copy follows its original.
std::vector<Partition> split_excerpts(Partition excerpts, std::size_t partition_count) {
  const auto group_indices = find_duplicate_groups(
      transform_to<std::vector<RecordingFingerprint>>(excerpts, compute_fingerprint));
  std::vector<Partition> partitions(partition_count);
  std::map<std::size_t, std::size_t> group_counts;  // By class index.
  std::vector<std::size_t> partition_indices;
  for (std::size_t i = 0; i < excerpts.size(); ++i) {
    excerpts[i].group_index = group_indices[i];
    partition_indices.push_back(group_indices[i] == i
                                    ? group_counts[excerpts[i].label_index]++ % partition_count
                                    : partition_indices[group_indices[i]]);
    partitions[partition_indices.back()].push_back(std::move(excerpts[i]));
  }
  return partitions;
}

}  // namespace

Corpus::Corpus(const std::string& directory, const std::optional<std::string>& test_directory)
    : datasets{list_class_directories(directory)} {
  if (!test_directory) return;
  datasets.push_back(list_class_directories(*test_directory));
  if (datasets.back().classes == get_classes()) return;
  throw Error("--test-corpus {} has the classes {}, expected {}", *test_directory,
              fmt::join(datasets.back().classes, ", "), fmt::join(get_classes(), ", "));
}

std::optional<std::size_t> Corpus::find_noise_label() const {
  const std::size_t index = find_label_index(get_classes(), noise_class_name);
  return index < get_classes().size() ? std::optional(index) : std::nullopt;
}

bool Corpus::load_partitions(Duration duration, unsigned seed) {
  bool success = true;
  for (const Dataset& dataset : datasets) {
    const bool is_test_corpus = !partitions.empty();
    const int partition_count = is_test_corpus ? 1 : 2;
    Partition excerpts;
    for (std::size_t label_index = 0; label_index < get_classes().size(); ++label_index)
      success &= read_class(dataset, label_index, partition_count * duration, seed, excerpts);
    for (Partition& partition : split_excerpts(std::move(excerpts), partition_count)) {
      for (std::size_t label_index = 0; label_index < get_classes().size(); ++label_index) {
        if (std::ranges::count(partition, label_index, &CorpusExcerpt::label_index) > 0) continue;
        throw Error("class {} needs {}", get_classes()[label_index],
                    is_test_corpus ? "an audible file in --test-corpus"
                                   : "at least 2 audible files that are not copies of each other");
      }
      partitions.push_back(std::move(partition));
    }
  }
  return success;
}

}  // namespace earmark::tool
