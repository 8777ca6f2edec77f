// Merges other indexes into one.
#pragma once

#include "tool/index/index_file.hpp"

namespace earmark::tool {

/// Returns `source_paths` without the target and any empty files, and modifies no file. Throws if
/// one is not an index. Unless `allow_mixed` is set, it also throws if the result would have more
/// distinct AnalysisConfigs, or EventConfigs, than any one of the indexes has. Those that differ
/// only in the release of their network or built-in model count as one.
std::vector<std::string> select_merge_sources(const std::string& target_path,
                                              const std::vector<std::string>& source_paths,
                                              bool allow_mixed);

/// Returns the number of audio files added. `source_paths` is from select_merge_sources().
std::size_t merge_indexes(IndexFile& index_file, const std::vector<std::string>& source_paths,
                          bool allow_mixed);

}  // namespace earmark::tool
