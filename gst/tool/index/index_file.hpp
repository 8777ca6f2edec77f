// Reads and writes the records of an index (docs/index-format.md).
#pragma once

#include "segmentation/result_tier.hpp"
#include "tool/index/database.hpp"
#include "tool/index/file_record.hpp"
#include "tool/index/signature_network.hpp"

namespace earmark::tool {

class IndexFile {
 public:
  static constexpr int format_version = 3;

  /// Throws unless the file is an index or, with `create_if_missing`, is absent or empty. An empty
  /// `file_name` creates a temporary index. Only `create_if_missing` migrates one of format 1.
  IndexFile(const std::string& file_name, bool create_if_missing);

  const std::string& get_path() const { return path_; }

  /// For StreamLog, which has tables of its own.
  Database& get_database() { return database_; }

  /// Whether the index has the tables of format 3, which hold sound events.
  bool has_event_tables() { return read_format_version() >= 3; }
  /// Migrates to format 3, if needed. Call it in the write transaction that stores an event.
  void create_event_tables();

  /// All reads in `body` see one consistent snapshot.
  void run_read_transaction(const auto& body) { database_.run_transaction(false, body); }

  /// Sorted by path. The tracks have no segments or signature: see read_track_data().
  std::vector<FileRecord> read_records();
  /// Each configuration that has audio files, with their number.
  std::vector<std::pair<AnalysisConfig, std::size_t>> count_files_by_config();
  std::vector<std::pair<EventConfig, std::size_t>> count_files_by_event_config();
  /// The stored network with this key or hash, or else a built-in one, or else null.
  SharedNetwork find_network(const std::string& key);
  /// Makes find_network() return `network`, which is stored with the first record that has it.
  void add_network(const SharedNetwork& network);
  /// Limits read_segments() and read_details() to the labels that `is_selected` accepts.
  void set_label_filter(Database::TextPredicate is_selected);
  std::vector<Segment> read_segments(const TrackRecord& track);
  std::vector<Segment> read_details(const TrackRecord& track);
  /// Sorted by start and label.
  std::vector<Segment> read_events(const TrackRecord& track);
  AudioSignature read_signature(const TrackRecord& track);
  std::vector<std::string> read_labels(ResultTier tier);
  /// Reads the segments, the events and the signature of each of `record.tracks`.
  void read_track_data(FileRecord& record);

  /// Each of these three is one transaction. A stored record replaces any with the same path.
  void store_records(const std::vector<FileRecord>& records);
  void remove_records(const std::vector<std::string>& paths);
  void set_offline(const std::vector<std::string>& paths, bool is_offline);
  /// Sets `model` to `config.model` in each stored configuration with the same `model_hash`.
  void update_model_name(const AnalysisConfig& config);
  void update_model_name(const EventConfig& config);
  void remove_unused_networks();

 private:
  std::int64_t read_format_version() { return database_.query_scalar("PRAGMA user_version"); }
  void migrate_from_format_1();
  std::map<std::int64_t, std::shared_ptr<const AnalysisConfig>> read_configs();
  std::map<std::int64_t, SharedEventConfig> read_event_configs();
  std::vector<Segment> query_segments(const TrackRecord& track, bool is_detail);
  /// Returns the SignatureNetwork::hash of the network that the index stores under `key`.
  std::string resolve_network_key(const std::string& key);
  std::string get_network_key(const std::string& hash) const;
  void insert_network(const std::string& key);
  void insert_record(const FileRecord& record);
  void insert_track(const TrackRecord& track, std::int64_t file_id);
  std::int64_t find_file_id(const std::filesystem::path& path);

  Database database_;
  std::string path_;
  std::map<std::string, SharedNetwork> networks_;    ///< a cache for find_network()
  std::map<std::string, std::string> network_keys_;  ///< by SignatureNetwork::hash
  bool has_label_filter_ = false;
};

}  // namespace earmark::tool
