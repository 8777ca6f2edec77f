// Labelled recordings, for `train` and `eval`.
#include "tool/training/dataset.hpp"

#include <map>
#include <numeric>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "formats/labels/label_reader.hpp"
#include "formats/time_format.hpp"
#include "tool/output/console.hpp"

namespace earmark::tool {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

/// Finds the label file with a recording's stem, beside it or under one given directory.
class LabelFileFinder {
 public:
  explicit LabelFileFinder(fs::path label_directory)
      : label_directory_(std::move(label_directory)) {
    if (!label_directory_.empty()) list_directory(label_directory_);  // Throws if it is unreadable.
  }

  /// Returns an empty path if there is none. For /data/a/take.wav, it tries data/a/take.*, a/take.*
  /// and take.* under the label directory, in that order.
  fs::path find_label_file(const fs::path& recording) {
    if (label_directory_.empty())
      return find_in_directory(recording.has_parent_path() ? recording.parent_path() : ".",
                               recording);
    const fs::path parent =
        fs::absolute(recording).lexically_normal().parent_path().relative_path();
    for (auto first_component = parent.begin();; ++first_component) {
      const fs::path directory =
          std::accumulate(first_component, parent.end(), label_directory_, std::divides{});
      fs::path label_file = find_in_directory(directory, recording);
      if (!label_file.empty() || first_component == parent.end()) return label_file;
    }
  }

  /// Throws if a recording in another directory already uses `label_file`. Recordings in one
  /// directory, such as take.wav and take.mp3, may share it.
  void claim_label_file(const fs::path& label_file, const fs::path& recording) {
    const fs::path& owning_recording =
        recordings_by_label_file_.try_emplace(label_file, recording).first->second;
    const auto get_directory = [](const fs::path& path) {
      return fs::weakly_canonical(fs::absolute(path).parent_path());
    };
    if (owning_recording == recording ||
        get_directory(owning_recording) == get_directory(recording))
      return;
    throw Error("label file {} matches both {} and {}: give --labels the same subdirectories",
                label_file.string(), owning_recording.string(), recording.string());
  }

 private:
  fs::path find_in_directory(const fs::path& directory, const fs::path& recording) {
    const auto [listing, is_new] = listings_.try_emplace(directory);
    if (is_new && is_existing_directory(directory)) {
      for (const auto& entry : list_directory(directory)) {
        if (is_label_file(entry))
          listing->second[casefold_text(entry.stem().string())].push_back(entry.lexically_normal());
      }
    }
    Paths candidates = listing->second[casefold_text(recording.stem().string())];
    const auto has_same_stem = [&](const fs::path& path) {
      return path.stem() == recording.stem();
    };
    if (std::ranges::any_of(candidates, has_same_stem))
      std::erase_if(candidates, std::not_fn(has_same_stem));
    if (candidates.size() > 1) {
      throw Error("{}: has two label files, {} and {}: remove one", recording.string(),
                  candidates[0].string(), candidates[1].string());
    }
    return candidates.empty() ? fs::path() : candidates.front();
  }

  fs::path label_directory_;
  std::map<fs::path, std::map<std::string, Paths>>
      listings_;  ///< by directory and case-folded stem
  std::map<fs::path, fs::path> recordings_by_label_file_;
};

void add_class_directories(const fs::path& root, std::vector<Recording>& recordings) {
  const std::size_t initial_count = recordings.size();
  for (const auto& directory : list_directory(root)) {
    if (!is_existing_directory(directory)) continue;
    const Paths files = list_media_files(directory);
    if (files.empty()) throw Error("{}: the class directory has no files", directory.string());
    for (const auto& file : files)
      recordings.push_back({file, {{{}, Duration::max(), directory.filename()}}});
  }
  if (recordings.size() == initial_count) {
    throw Error("{}: needs a subdirectory for each class, or recordings with label files",
                root.string());
  }
}

/// Gives labels that differ only in case their first spelling. Returns the sorted class names.
std::vector<std::string> normalise_labels(std::vector<Recording>& recordings) {
  std::map<std::string, std::string> spellings{{silence_label, silence_label}};
  std::set<std::string> classes;
  for (Recording& recording : recordings) {
    for (Segment& segment : recording.reference_segments) {
      segment.label =
          spellings.try_emplace(casefold_text(segment.label), segment.label).first->second;
      classes.insert(segment.label);
    }
  }
  return {classes.begin(), classes.end()};
}

}  // namespace

Paths list_media_files(const fs::path& root) {
  Paths files = list_files_recursively(root);
  std::erase_if(files, is_label_file);
  return files;
}

const Segment* Recording::find_reference_segment(Duration start, Duration end) const {
  const Segment* best_segment = nullptr;
  double best_fraction = 0.499;
  for (auto iterator = std::ranges::upper_bound(reference_segments, start, {}, &Segment::end);
       iterator != reference_segments.end() && iterator->start < end; ++iterator) {
    const Duration overlap = std::min(iterator->end, end) - std::max(iterator->start, start);
    const double fraction =
        to_seconds(overlap) / to_seconds(std::min(iterator->end - iterator->start, end - start));
    if (fraction > best_fraction) best_segment = &*iterator;
    best_fraction = std::max(best_fraction, fraction);
  }
  return best_segment;
}

void Recording::check_label_times(Duration duration) const {
  if (reference_segments.empty() || reference_segments.back().start <= duration) return;
  throw Error("ends at {}, but {} has a label at {}", format_timestamp(duration),
              label_file.string(), format_timestamp(reference_segments.back().start));
}

SettingsTable<DatasetOptions> DatasetOptions::make_table() {
  return {{"labels", &DatasetOptions::label_directory,
           "The directory of the label files, if they are not beside their recordings"},
          {"tier", &DatasetOptions::tier_name,
           "The tier to read from TextGrid files that have several"}};
}

Dataset::Dataset(const std::vector<std::string>& positional_arguments,
                 const DatasetOptions& options, ResultTier tier) {
  LabelFileFinder label_finder(options.label_directory.value_or(""));
  const auto has_label_file = [&](const fs::path& entry) {
    return !is_existing_directory(entry) && !is_label_file(entry) &&
           !label_finder.find_label_file(entry).empty();
  };
  for (const fs::path root : positional_arguments) {
    if (!fs::exists(root)) throw Error("{}: No such file or directory", root.string());
    if (is_existing_directory(root) && !options.label_directory &&
        std::ranges::none_of(list_directory(root), has_label_file)) {
      add_class_directories(root, recordings);
      continue;
    }
    for (const auto& file : list_media_files(root)) {
      if (const fs::path label_file = label_finder.find_label_file(file); !label_file.empty()) {
        label_finder.claim_label_file(label_file, file);
        recordings.push_back({file, read_labels(label_file, options.tier_name, tier), label_file});
      } else {
        console::print_error(fmt::format("{}: skipped, since it has no label file", file.string()));
      }
    }
  }
  if (recordings.empty()) throw Error("no recording has a label file of the same name");
  // Remove the files that the arguments name more than once.
  std::set<std::pair<fs::path, std::string>> unique_keys;
  std::erase_if(recordings, [&](const Recording& recording) {
    const auto& segments = recording.reference_segments;
    return !unique_keys
                .emplace(fs::weakly_canonical(recording.path),
                         segments.empty() ? "" : segments.front().label)
                .second;
  });
  classes = normalise_labels(recordings);
}

}  // namespace earmark::tool
