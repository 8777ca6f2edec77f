// Scans files and directories, and brings their records in an index up to date.
#pragma once

#include "tool/index/analysis_config.hpp"
#include "tool/index/event_config.hpp"
#include "tool/index/index_file.hpp"
#include "tool/jobs.hpp"
#include "tool/subcommand.hpp"

namespace earmark::tool {

/// How files are analysed. `index` and `report` share these.
struct IndexingOptions {
  AnalysisOptions analysis = {};
  EventIndexOptions events = {};
  JobOptions jobs = {};
  Duration stall_timeout = std::chrono::seconds{60};

  static SettingsTable<IndexingOptions> make_table();
};

struct UpdateOptions {
  IndexingOptions indexing = {};
  bool retries_failed_files = false;
  bool prunes_offline_files = false;
  bool upgrades_network = false;
  std::string shard = "1/1";

  static SettingsTable<UpdateOptions> make_table();
};

struct IndexUpdateStats {
  std::size_t analysed_count = 0;
  Duration analysed_duration{};
  std::size_t error_count = 0;
  std::size_t unchanged_count = 0;
  std::size_t previous_error_count = 0;  ///< unchanged files that have a stored error
  std::size_t removed_count = 0;
  std::size_t offline_count = 0;
};

/// Updates the records under the paths in `arguments`, and prints each new error.
IndexUpdateStats update_index(IndexFile& index_file, const Arguments& arguments,
                              const UpdateOptions& options);

}  // namespace earmark::tool
