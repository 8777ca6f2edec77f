// Merges other indexes into one.
#include "tool/index/index_merge.hpp"

#include "base/algorithms.hpp"
#include "tool/index/analysis_config.hpp"
#include "tool/index/event_config.hpp"
#include "tool/index/stream_log.hpp"

namespace earmark::tool {
namespace {

constexpr std::size_t records_per_commit = 500;

struct ConfigUsage {
  std::string index_path;
  std::string model;
  std::string model_hash;
  std::string settings;
  std::optional<Settings> builtin_model_options;  ///< those that differ from the model's defaults
};

/// A run that was killed before it created its tables leaves none. Throws if `path` is missing.
bool has_tables(const std::string& path) {
  return Database(path, false).query_scalar("SELECT count(*) FROM sqlite_schema") > 0;
}

std::string describe_usage(const ConfigUsage& usage) {
  return fmt::format("{} with model={} (SHA-256 {:.8}) {}", usage.index_path, usage.model,
                     usage.model_hash, usage.settings);
}

std::vector<ConfigUsage> read_class_usages(const std::string& path) {
  IndexFile index_file(path, false);
  std::vector<ConfigUsage> usages;
  for (const auto& [config, file_count] : index_file.count_files_by_config()) {
    usages.push_back({path, config.model, config.model_hash, config.settings, {}});
    if (!is_builtin_model(config.model)) continue;
    const SharedModel model =
        load_index_model(config.model, index_file.find_network(config.network_hash));
    usages.back().builtin_model_options = parse_stored_options(config, *model);
  }
  return usages;
}

std::vector<ConfigUsage> read_event_usages(const std::string& path) {
  std::vector<ConfigUsage> usages;
  for (const auto& [config, file_count] : IndexFile(path, false).count_files_by_event_config()) {
    const double min_gap_seconds = to_seconds(config.min_gap);
    usages.push_back(
        {path,
         config.model,
         config.model_hash,
         fmt::format("event-min-gap={} event-threshold={}", min_gap_seconds, config.threshold),
         {}});
    if (is_builtin_model(config.model))
      usages.back().builtin_model_options =
          Settings{{"min-gap", min_gap_seconds}, {"threshold", config.threshold}};
  }
  return usages;
}

/// Whether the user chose the same model and settings, perhaps with different releases.
bool are_equivalent(const ConfigUsage& a, const ConfigUsage& b) {
  return (a.model_hash == b.model_hash && a.settings == b.settings) ||
         (a.builtin_model_options && a.model == b.model &&
          a.builtin_model_options == b.builtin_model_options);
}

void add_distinct_usage(std::vector<ConfigUsage>& usages, const ConfigUsage& usage) {
  if (std::ranges::none_of(usages, std::bind_front(are_equivalent, std::cref(usage))))
    usages.push_back(usage);
}

void check_configs_match(const std::vector<std::string>& index_paths,
                         std::vector<ConfigUsage> (*read_usages)(const std::string& path)) {
  std::vector<ConfigUsage> distinct_usages;
  std::size_t max_config_count = 0;
  for (const std::string& path : index_paths) {
    std::vector<ConfigUsage> usages;
    for (const ConfigUsage& usage : read_usages(path)) add_distinct_usage(usages, usage);
    for (const ConfigUsage& usage : usages) add_distinct_usage(distinct_usages, usage);
    max_config_count = std::max(max_config_count, usages.size());
  }
  if (distinct_usages.size() <= max_config_count) return;
  throw Error(
      "the indexes have different models or settings, {} and {}: give --allow-mixed to merge them",
      describe_usage(distinct_usages.front()), describe_usage(distinct_usages.back()));
}

/// Prefers the later modification time, then more tracks, then the record without an error, then
/// the one with sound events, then this release's analysis.
bool should_replace(const FileRecord& existing, const FileRecord& incoming,
                    bool replaces_other_config) {
  const auto get_modified_ns = [](const FileRecord& record) {
    return record.file_stat ? record.file_stat->modified_ns : INT64_MIN;
  };
  if (get_modified_ns(incoming) != get_modified_ns(existing))
    return get_modified_ns(incoming) > get_modified_ns(existing);
  const bool has_other_events = incoming.event_config && existing.event_config &&
                                *incoming.event_config != *existing.event_config;
  if (replaces_other_config && !incoming.tracks.empty() &&
      (*incoming.config != *existing.config || has_other_events))
    return true;
  const auto get_rank = [](const FileRecord& record) {
    return std::tuple(record.tracks.size(), record.error.empty(), record.event_config != nullptr,
                      record.config->network_hash == get_default_network()->hash,
                      record.config->has_tones,
                      record.event_config && !is_outdated(*record.event_config));
  };
  return get_rank(incoming) > get_rank(existing);
}

}  // namespace

std::vector<std::string> select_merge_sources(const std::string& target_path,
                                              const std::vector<std::string>& source_paths,
                                              bool allow_mixed) {
  std::vector<std::string> index_paths;
  std::error_code ignored_error;
  if (std::filesystem::exists(target_path, ignored_error) && has_tables(target_path))
    index_paths.push_back(IndexFile(target_path, false).get_path());
  const std::string resolved_target_path = index_paths.empty() ? "" : index_paths.front();
  std::vector<std::string> selected_paths;
  for (const std::string& path : source_paths) {
    if (has_tables(path) && IndexFile(path, false).get_path() != resolved_target_path)
      selected_paths.push_back(path);
  }
  append_values(index_paths, selected_paths);
  if (!allow_mixed) {
    check_configs_match(index_paths, read_class_usages);
    check_configs_match(index_paths, read_event_usages);
  }
  return selected_paths;
}

std::size_t merge_indexes(IndexFile& index_file, const std::vector<std::string>& source_paths,
                          bool allow_mixed) {
  std::map<std::string, FileRecord> records;
  for (FileRecord& record : index_file.read_records()) records[record.path] = std::move(record);
  std::size_t added_count = 0;
  for (const std::string& path : source_paths) {
    IndexFile source_index_file(path, false);
    std::vector<FileRecord> pending_records;
    source_index_file.run_read_transaction([&] {
      for (FileRecord& record : source_index_file.read_records()) {
        const auto [iterator, is_new] = records.try_emplace(record.path, record);
        if (!is_new && !should_replace(iterator->second, record, allow_mixed)) continue;
        iterator->second = record;
        if (const auto network = source_index_file.find_network(record.config->network_hash))
          index_file.add_network(network);
        added_count += record.tracks.empty() ? 0 : 1;
        source_index_file.read_track_data(pending_records.emplace_back(std::move(record)));
        if (pending_records.size() == records_per_commit)
          index_file.store_records(std::exchange(pending_records, {}));
      }
    });
    index_file.store_records(pending_records);
    StreamLog(index_file).merge_log(StreamLog(source_index_file));
  }
  if (added_count > 0) index_file.remove_unused_networks();
  return added_count;
}

}  // namespace earmark::tool
