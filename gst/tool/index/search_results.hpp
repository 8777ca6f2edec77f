// Writes the results of `earmark search` in a label format or as a playlist.
#pragma once

#include "segmentation/result_tier.hpp"
#include "tool/index/file_record.hpp"
#include "tool/output/output_file.hpp"

namespace earmark::tool {

/// A segment of an indexed track.
struct SearchResult {
  const FileRecord* record;
  const TrackRecord* track;
  Segment segment;
  ResultTier tier = ResultTier::classes;
};

struct ResultOptions {
  std::optional<std::string> format_name;  ///< a label format, or the playlist format
  std::optional<std::string> output_directory;
  bool prints_totals = false;
  OutputOptions output;

  static SettingsTable<ResultOptions> make_table();
};

/// Keeps the order of `results`, except that a file for one recording is sorted by time. Returns
/// false if an existing output file could not be replaced.
bool write_search_results(std::vector<SearchResult> results, const ResultOptions& options,
                          const OutputPolicy& policy);

}  // namespace earmark::tool
