// Reads label files in the common dialects of CSV, Audacity's labels, RTTM and TextGrid.
#pragma once

#include <filesystem>
#include <vector>

#include "segmentation/result_tier.hpp"
#include "segmentation/segment.hpp"

namespace earmark {

constexpr std::size_t max_label_file_bytes = std::size_t{64} << 20U;

/// Tests only the extension, case-insensitively.
bool is_label_file(const std::filesystem::path& path);

/// Returns the segments that have a label and a non-zero duration, sorted by time. Throws, with the
/// path and the line number, if the file is malformed. Unless they are events, there must be at
/// least one, and none may overlap. `tier_name` selects a TextGrid's tier, and may be empty if only
/// one tier has labels.
std::vector<Segment> read_labels(const std::filesystem::path& path,
                                 const std::string& tier_name = "",
                                 ResultTier tier = ResultTier::classes);

}  // namespace earmark
