// Labelled recordings, for `train` and `eval`.
#pragma once

#include <filesystem>
#include <optional>

#include "base/settings_table.hpp"
#include "segmentation/result_tier.hpp"
#include "segmentation/segment.hpp"
#include "tool/input/directory_walk.hpp"

namespace earmark::tool {

/// The files under `root` that are not label files.
std::vector<std::filesystem::path> list_media_files(const std::filesystem::path& root);

struct Recording {
  std::filesystem::path path;
  /// Sorted by time. A file in a class directory has one, which ends at Duration::max().
  /// Events may overlap, and a recording may have none.
  std::vector<Segment> reference_segments;
  std::filesystem::path label_file = {};

  /// The segment that covers at least half of the range, or a shorter one of which at least half
  /// lies in the range. Null if there is none.
  const Segment* find_reference_segment(Duration start, Duration end) const;
  /// Throws if a label starts after `duration`, which suggests the wrong label file or time unit.
  void check_label_times(Duration duration) const;
};

struct DatasetOptions {
  std::optional<std::string> label_directory = {};
  std::string tier_name = {};

  static SettingsTable<DatasetOptions> make_table();
};

struct Dataset {
  static constexpr const char* positional_help =
      "Directories with a subdirectory for each class; or recordings, or directories of them,\n"
      "each beside a label file of the same name (CSV, Audacity, RTTM, TextGrid)";

  Dataset(const std::vector<std::string>& positional_arguments, const DatasetOptions& options,
          ResultTier tier = ResultTier::classes);

  std::vector<Recording> recordings;
  std::vector<std::string> classes;  ///< sorted
};

}  // namespace earmark::tool
