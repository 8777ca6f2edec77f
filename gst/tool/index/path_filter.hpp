// The option --path, which selects an index's records by their paths.
#pragma once

#include <glib.h>

#include "base/text.hpp"
#include "tool/index/file_record.hpp"
#include "tool/subcommand.hpp"

namespace earmark::tool {

struct PathFilter {
  std::string text;

  static SettingsTable<PathFilter> make_table() {
    return {{"path", &PathFilter::text,
             "Only the files whose paths contain this text, or match this pattern with * and ?"}};
  }

  /// The records whose paths match `text`, case-insensitively.
  std::vector<FileRecord> select_records(std::vector<FileRecord> records) const {
    if (text.empty()) return records;
    std::string pattern = text;
    if (text.starts_with("./") || text.starts_with("../"))
      pattern = std::filesystem::weakly_canonical(std::filesystem::absolute(text));
    pattern = '*' + casefold_text(pattern) +
              (pattern.find_first_of("*?") == std::string::npos ? "*" : "");
    std::erase_if(records, [&](const FileRecord& record) {
      return !g_pattern_match_simple(pattern.c_str(), casefold_text(record.path).c_str());
    });
    return records;
  }
};

}  // namespace earmark::tool
