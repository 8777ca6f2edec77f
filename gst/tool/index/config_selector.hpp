// Chooses each file's AnalysisConfig, so that an update keeps an index's models and settings.
#pragma once

#include <map>
#include <set>

#include "tool/index/analysis_config.hpp"
#include "tool/index/index_file.hpp"

namespace earmark::tool {

/// A file with stored tracks keeps its stored configuration, and any other gets `default_config`.
/// The user's `options` override either. A model is loaded only if it is needed.
class ConfigSelector {
 public:
  /// `default_config` is null if the index has no tracks yet. A configuration keeps its network,
  /// unless `upgrades_network` is set or `options` has model=default.
  ConfigSelector(IndexFile& index_file, const Settings& options,
                 std::shared_ptr<const AnalysisConfig> default_config, bool upgrades_network);

  /// `stored_record` is the file's record in the index, or an empty one.
  std::shared_ptr<const AnalysisConfig> get_config(const FileRecord& stored_record);
  const LoadedConfig& get_loaded_config(const FileRecord& stored_record);

 private:
  const std::shared_ptr<const AnalysisConfig>& get_base_config(
      const FileRecord& stored_record) const;
  SharedNetwork select_network(const AnalysisConfig* base_config) const;
  SharedModel load_stored_model(const AnalysisConfig& config) const;
  Settings inherit_options(const AnalysisConfig& config) const;
  void report_changed_model(const AnalysisConfig& base_config, const AnalysisConfig& config);

  IndexFile& index_file_;
  Settings options_;
  bool upgrades_network_;
  std::set<std::string> reported_model_names_;
  std::shared_ptr<const AnalysisConfig> default_config_;
  std::map<std::shared_ptr<const AnalysisConfig>, LoadedConfig>
      loaded_configs_;  ///< by base config
};

}  // namespace earmark::tool
