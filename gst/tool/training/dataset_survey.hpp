// A first pass over a dataset's audio, which finds the recordings' lengths and their duplicates.
#pragma once

#include "model/excerpt_plan.hpp"
#include "tool/input/track_selection.hpp"
#include "tool/training/dataset.hpp"

namespace earmark::tool {

/// Each member has an element for each recording.
struct DatasetSurvey {
  /// It is empty for a recording that cannot be read, or can be read only once.
  std::vector<RecordingExtent> extents;
  /// The lowest index among the recording's copies and itself.
  std::vector<std::size_t> group_indices;
};

/// Prints no read errors, since the pass that extracts the features meets them again.
DatasetSurvey survey_dataset(const Dataset& dataset, const TrackSelection& selection);

/// Names on standard error each set of copies whose classes differ.
void print_conflicting_duplicates(const Dataset& dataset, const DatasetSurvey& survey);

}  // namespace earmark::tool
