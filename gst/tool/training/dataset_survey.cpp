// A first pass over a dataset's audio, which finds the recordings' lengths and their duplicates.
#include "tool/training/dataset_survey.hpp"

#include <fmt/ranges.h>

#include <set>

#include "base/algorithms.hpp"
#include "engine/sample_engine.hpp"
#include "model/duplicate_finder.hpp"
#include "tool/input/inputs.hpp"
#include "tool/output/console.hpp"

namespace earmark::tool {
namespace {

/// Fingerprints the concatenation of the selected tracks and channels. Returns the longest one's
/// duration.
Duration read_recording(const Recording& recording, const TrackSelection& selection,
                        FingerprintExtractor& extractor) {
  Duration duration{};
  const auto read_pass = [&](InputPass& pass) {
    PaddedSampleEngine engine(FingerprintExtractor::rate_hz, pass.get_channel_number(),
                              [&](FloatSpan samples) { extractor.push(samples); });
    pass.feed_engines({&engine});
    duration = std::max(duration, engine.get_duration());
  };
  try {
    const Input input = make_input(recording.path);
    if (!input.location.is_regular_file()) return {};
    selection.read_passes(
        input, read_pass, [](const std::string& /*message*/) {}, [](double /*fraction*/) {});
  } catch (const std::runtime_error&) {
    return {};
  }
  return duration;
}

RecordingExtent make_extent(const Recording& recording, Duration duration,
                            const std::vector<std::string>& classes) {
  // Shorter audio has too few frames to be a template for the other classes' excerpts.
  constexpr std::chrono::milliseconds min_duration{50};
  if (duration < min_duration) return {};
  RecordingExtent extent{duration};
  for (const Segment& segment : recording.reference_segments) {
    if (const Duration end = std::min(segment.end, duration); segment.start < end)
      extent.labelled_durations[find_label_index(classes, segment.label)] += end - segment.start;
  }
  return extent;
}

std::set<std::string> get_classes(const Recording& recording) {
  std::set<std::string> classes;
  for (const Segment& segment : recording.reference_segments) classes.insert(segment.label);
  return classes;
}

}  // namespace

DatasetSurvey survey_dataset(const Dataset& dataset, const TrackSelection& selection) {
  const std::size_t recording_count = dataset.recordings.size();
  std::vector<RecordingExtent> extents(recording_count);
  std::vector<RecordingFingerprint> fingerprints(recording_count);
  run_ordered_jobs(recording_count, [&](std::size_t i) {
    console::show_progress(fmt::format("checking file {} of {}", i + 1, recording_count));
    const Recording& recording = dataset.recordings[i];
    FingerprintExtractor extractor;
    extents[i] =
        make_extent(recording, read_recording(recording, selection, extractor), dataset.classes);
    fingerprints[i] = extractor.finish_fingerprint();
    return true;
  });
  return {std::move(extents), find_duplicate_groups(fingerprints)};
}

void print_conflicting_duplicates(const Dataset& dataset, const DatasetSurvey& survey) {
  std::map<std::size_t, std::vector<const Recording*>> groups;
  for (std::size_t i = 0; i < dataset.recordings.size(); ++i)
    groups[survey.group_indices[i]].push_back(&dataset.recordings[i]);
  for (const auto& group : groups | std::views::values) {
    if (std::ranges::all_of(group, [&](const Recording* recording) {
          return get_classes(*recording) == get_classes(*group.front());
        }))
      continue;
    const auto descriptions =
        transform_to<std::vector<std::string>>(group, [](const Recording* recording) {
          return fmt::format("{} ({})", recording->path.string(),
                             fmt::join(get_classes(*recording), ", "));
        });
    console::print_error(
        fmt::format("the same audio is in different classes: {}", fmt::join(descriptions, ", ")));
  }
}

}  // namespace earmark::tool
