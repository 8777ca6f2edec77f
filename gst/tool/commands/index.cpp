// `earmark index PATH... --db FILE` updates an index, or with --merge adds other indexes to it.
#include "tool/index/analysis_config.hpp"
#include "tool/index/index_merge.hpp"
#include "tool/index/index_update.hpp"
#include "tool/output/console.hpp"
#include "tool/subcommand.hpp"

namespace earmark::tool {
namespace {

struct IndexOptions {
  std::string index_path;
  bool merges_indexes = false;
  bool allows_mixed_configs = false;
  UpdateOptions update;

  static SettingsTable<IndexOptions> make_table() {
    using S = IndexOptions;
    return {
        {"db", &S::index_path, "The index, which is created if it is missing (required)"},
        {"merge", &S::merges_indexes, "The paths are other indexes, to be added to this one"},
        {"allow-mixed", &S::allows_mixed_configs,
         "With --merge, accept indexes made with different models or settings; the last wins"},
        &S::update,
    };
  }
};

ParameterSpecs get_options() {
  ParameterSpecs options = describe_settings<IndexOptions>();
  const ParameterSpecs stored_options =
      describe_settings<AnalysisOptions>() + describe_settings<EventIndexOptions>();
  for (ParameterSpec& option : options) {
    if (std::ranges::count(stored_options, option.name, &ParameterSpec::name) == 0) continue;
    const std::string default_text = option.describe_default();
    option.automatic_default =
        "the index's" + (default_text.empty() ? "" : ", or else " + default_text);
  }
  return options;
}

/// Empty if every file has this release's analysis.
std::string describe_outdated_files(IndexFile& index_file) {
  std::size_t outdated_count = 0;
  std::size_t total_count = 0;
  for (const auto& [config, file_count] : index_file.count_files_by_config()) {
    total_count += file_count;
    if (is_outdated(config)) outdated_count += file_count;
  }
  std::size_t outdated_event_file_count = 0;
  for (const auto& [config, file_count] : index_file.count_files_by_event_config()) {
    if (is_outdated(config)) outdated_event_file_count += file_count;
  }
  const auto format_line = [&](std::size_t file_count, const char* subject) {
    return file_count == 0 ? ""
                           : fmt::format(
                                 "{} of {} have an earlier release's {}: see --upgrade, which "
                                 "needs their paths\n",
                                 file_count, total_count, subject);
  };
  return format_line(outdated_count, "analysis") +
         format_line(outdated_event_file_count, "sound events");
}

bool run_index(const Arguments& arguments) {
  const auto options = parse_settings<IndexOptions>(arguments.options);
  if (options.merges_indexes)
    arguments.reject_options(describe_settings<UpdateOptions>(), "cannot be used with --merge");
  if (options.allows_mixed_configs && !options.merges_indexes)
    throw Error("--allow-mixed requires --merge");
  require_option("db", options.index_path);
  if (options.merges_indexes) {
    const auto source_paths = select_merge_sources(
        options.index_path, arguments.positional_arguments, options.allows_mixed_configs);
    IndexFile index_file(options.index_path, true);
    const std::size_t merged_count =
        merge_indexes(index_file, source_paths, options.allows_mixed_configs);
    console::print_result(
        fmt::format("{} merged\n{}", merged_count, describe_outdated_files(index_file)));
    return true;
  }

  IndexFile index_file(options.index_path, true);
  const IndexUpdateStats stats = update_index(index_file, arguments, options.update);
  std::string summary =
      fmt::format("{} indexed ({:.1f} hours), {} unchanged, {} gone, {} failed\n",
                  stats.analysed_count, to_seconds(stats.analysed_duration) / 3600,
                  stats.unchanged_count, stats.removed_count, stats.error_count);
  if (stats.previous_error_count > 0)
    summary += fmt::format("{} failed before: see search --faults, and --retry\n",
                           stats.previous_error_count);
  if (stats.offline_count > 0)
    summary += fmt::format("{} out of reach, and kept in case a disk is unmounted: see --prune\n",
                           stats.offline_count);
  console::print_result(summary + describe_outdated_files(index_file));
  return stats.error_count == 0;
}

const bool is_registered = register_subcommand({
    .name = "index",
    .summary = "Label every file of an archive, into an index",
    .positional_name = "PATH...",
    .positional_help = "Directories or files",
    .get_options = get_options,
    .run = run_index,
});

}  // namespace
}  // namespace earmark::tool
