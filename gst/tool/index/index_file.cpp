// Reads and writes the records of an index (docs/index-format.md).
#include "tool/index/index_file.hpp"

#include <algorithm>
#include <map>

#include "tool/index/index_schema.hpp"
#include "tool/index/label_sql.hpp"

namespace earmark::tool {
namespace {

using std::chrono::milliseconds;

std::int64_t to_ms(Duration time) { return std::chrono::round<milliseconds>(time).count(); }

/// The result ends with a slash.
std::string get_parent_directory(const std::filesystem::path& path) {
  return path.parent_path() / "";
}

template <typename T>
std::vector<T> decode_blob(std::string_view bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  std::copy_n(bytes.begin(), values.size() * sizeof(T), reinterpret_cast<char*>(values.data()));
  return values;
}

/// `statement` has the columns start_ms, end_ms, label and confidence_permille.
std::vector<Segment> read_segment_rows(Statement statement) {
  std::vector<Segment> segments;
  while (statement.step()) {
    segments.push_back({milliseconds{statement.get_integer(0)},
                        milliseconds{statement.get_integer(1)}, statement.get_text(2),
                        static_cast<double>(statement.get_integer(3)) / 1000});
  }
  return segments;
}

}  // namespace

IndexFile::IndexFile(const std::string& file_name, bool create_if_missing)
    : database_(file_name, create_if_missing), path_(database_.get_path()) {
  const std::string places_view_sql = format_view_sql("places", "segments");
  const auto is_schema_empty = [&] {
    return database_.query_scalar("SELECT count(*) FROM sqlite_schema") == 0;
  };
  if (create_if_missing && is_schema_empty()) {
    // Small pages waste less space on short recordings.
    database_.execute_script("PRAGMA page_size = 1024");
    database_.run_transaction(true, [&] {
      if (!is_schema_empty()) return;  // A concurrent run has created it.
      database_.execute_script(fmt::format("{} {}; PRAGMA application_id = {}; {}", format_1_sql,
                                           places_view_sql, application_id, format_2_sql));
    });
  }
  if (database_.query_scalar("PRAGMA application_id") != application_id)
    throw Error("{}: not an Earmark index", file_name);
  if (const auto version = read_format_version(); version < 1 || version > format_version)
    throw Error("{}: the format version is {}, expected 1 to {}: it needs a later Earmark",
                file_name, version, format_version);
  if (!create_if_missing || database_.is_read_only()) return;
  if (read_format_version() == 1) migrate_from_format_1();
  if (database_.query_scalar("SELECT count(*) FROM sqlite_schema WHERE sql = ?", places_view_sql) ==
      0) {
    database_.run_transaction(true, [&] {
      database_.execute_script(fmt::format("DROP VIEW IF EXISTS places; {}", places_view_sql));
    });
  }
}

void IndexFile::migrate_from_format_1() {
  database_.run_transaction(true, [&] {
    if (read_format_version() != 1) return;  // A concurrent run has migrated it.
    database_.execute_script(format_2_sql);
    for (const auto& [config, file_count] : count_files_by_config())
      insert_network(get_network_key(config.network_hash));
  });
}

void IndexFile::create_event_tables() {
  if (!has_event_tables())
    database_.execute_script(format_3_sql + format_view_sql("events", "sound_events"));
}

std::map<std::int64_t, std::shared_ptr<const AnalysisConfig>> IndexFile::read_configs() {
  std::map<std::int64_t, std::shared_ptr<const AnalysisConfig>> configs;
  for (Statement statement = database_.prepare_query(
           fmt::format("SELECT id, model, model_hash, settings, network_hash, {} FROM methods",
                       read_format_version() == 1 ? "FALSE" : "tones"));
       statement.step();)
    configs[statement.get_integer(0)] = std::make_shared<AnalysisConfig>(
        AnalysisConfig{statement.get_text(1), statement.get_text(2), statement.get_text(3),
                       resolve_network_key(statement.get_text(4)), statement.get_integer(5) != 0});
  return configs;
}

std::vector<std::pair<AnalysisConfig, std::size_t>> IndexFile::count_files_by_config() {
  // The open statement keeps one snapshot for read_configs() too.
  Statement statement = database_.prepare_query(
      "SELECT method, count(*) FROM files WHERE id IN (SELECT file FROM sounds)"
      " AND method IN (SELECT id FROM methods) GROUP BY method");
  std::vector<std::pair<AnalysisConfig, std::size_t>> file_counts;
  while (statement.step())
    file_counts.emplace_back(*read_configs().at(statement.get_integer(0)),
                             statement.get_integer(1));
  return file_counts;
}

std::map<std::int64_t, SharedEventConfig> IndexFile::read_event_configs() {
  std::map<std::int64_t, SharedEventConfig> configs;
  if (!has_event_tables()) return configs;
  for (Statement statement = database_.prepare_query(
           "SELECT id, model, model_hash, threshold_permille, min_gap_ms FROM event_methods");
       statement.step();)
    configs[statement.get_integer(0)] = std::make_shared<EventConfig>(
        EventConfig{statement.get_text(1), statement.get_text(2),
                    static_cast<double>(statement.get_integer(3)) / 1000,
                    milliseconds{statement.get_integer(4)}});
  return configs;
}

std::vector<std::pair<EventConfig, std::size_t>> IndexFile::count_files_by_event_config() {
  std::vector<std::pair<EventConfig, std::size_t>> file_counts;
  for (const auto& [id, config] : read_event_configs()) {
    const auto file_count = database_.query_scalar(
        "SELECT count(*) FROM files WHERE event_method = ? AND id IN (SELECT file FROM sounds)",
        id);
    if (file_count > 0) file_counts.emplace_back(*config, file_count);
  }
  return file_counts;
}

SharedNetwork IndexFile::find_network(const std::string& key) {
  if (const auto cached = networks_.find(key); cached != networks_.end()) return cached->second;
  if (read_format_version() == 1) return networks_[key] = find_builtin_network(key);
  Statement statement = database_.prepare_query("SELECT model FROM networks WHERE hash = ?", key);
  if (!statement.step()) return networks_[key] = find_builtin_network(key);
  try {
    return networks_[key] = parse_network(key, statement.get_bytes(0));
  } catch (const Error& error) {
    if (const SharedNetwork network = find_builtin_network(key)) return networks_[key] = network;
    throw Error("{}: cannot load the stored network {:.8}: {}; index --upgrade replaces it",
                database_.get_file_name(), key, error.what());
  }
}

std::string IndexFile::resolve_network_key(const std::string& key) {
  try {
    const SharedNetwork network = find_network(key);
    if (!network) return key;
    add_network(network);
    network_keys_.try_emplace(network->hash, key);
    return network->hash;
  } catch (const Error&) {
    return key;  // A corrupt network is an error only for the callers of find_network().
  }
}

std::string IndexFile::get_network_key(const std::string& hash) const {
  const auto match = network_keys_.find(hash);
  return match != network_keys_.end() ? match->second : hash;
}

void IndexFile::add_network(const SharedNetwork& network) { networks_[network->hash] = network; }

void IndexFile::insert_network(const std::string& key) {
  if (database_.query_scalar("SELECT count(*) FROM networks WHERE hash = ?", key) > 0) return;
  if (const SharedNetwork network = find_network(key))
    database_.query_scalar("INSERT INTO networks VALUES (?, ?)", key,
                           std::as_bytes(std::span(network->file_bytes)));
}

void IndexFile::remove_unused_networks() {
  database_.query_scalar(
      "DELETE FROM networks WHERE hash NOT IN (SELECT network_hash FROM methods"
      " JOIN files ON methods.id = method JOIN sounds ON files.id = file)");
}

std::vector<FileRecord> IndexFile::read_records() {
  const auto configs = read_configs();
  std::vector<FileRecord> records;
  auto event_configs = read_event_configs();
  Statement statement = database_.prepare_query(fmt::format(
      "SELECT files.id, path, name, bytes, modified_ns, fault, offline, method,"
      " sounds.id, track, channel, rate_hz, channels, length_ms, {} FROM files"
      " JOIN folders ON folders.id = folder LEFT JOIN sounds ON files.id = file ORDER BY files.id, "
      "sounds.id",
      has_event_tables() ? "event_method" : "NULL"));
  const auto get_size = [&](int column_index) {
    return static_cast<std::size_t>(statement.get_integer(column_index));
  };
  for (std::optional<std::int64_t> file_id; statement.step();) {
    if (std::exchange(file_id, statement.get_integer(0)) != statement.get_integer(0)) {
      const auto config = configs.find(statement.get_integer(7));
      if (config == configs.end())
        throw Error(
            "{}: the index is corrupt: files.method is {}, which is not in the table methods",
            database_.get_file_name(), statement.get_integer(7));
      const auto file_stat =
          statement.is_null(3)
              ? std::nullopt
              : std::optional(FileStat{statement.get_integer(3), statement.get_integer(4)});
      records.push_back({statement.get_text(1) + statement.get_text(2),
                         file_stat,
                         statement.get_text(5),
                         statement.get_integer(6) != 0,
                         {},
                         config->second,
                         event_configs[statement.get_integer(14)]});
    }
    if (statement.is_null(8)) continue;
    records.back().tracks.push_back({.track_number = get_size(9),
                                     .channel_number = get_size(10),
                                     .rate_hz = get_size(11),
                                     .channel_count = get_size(12),
                                     .duration = milliseconds{statement.get_integer(13)},
                                     .row_id = statement.get_integer(8)});
  }
  std::ranges::sort(records, {}, &FileRecord::path);
  return records;
}

// SQLite's NOCASE folds only ASCII. A predicate is faster than reading the rejected rows.
void IndexFile::set_label_filter(Database::TextPredicate is_selected) {
  database_.define_predicate("is_selected_label", std::move(is_selected));
  has_label_filter_ = true;
}

std::vector<Segment> IndexFile::query_segments(const TrackRecord& track, bool is_detail) {
  return read_segment_rows(database_.prepare_query(
      fmt::format("SELECT start_ms, end_ms, label, confidence_permille FROM segments"
                  " WHERE sound = ? AND detail = ? AND {} ORDER BY start_ms",
                  has_label_filter_ ? "is_selected_label(label)" : "TRUE"),
      track.row_id, is_detail));
}

std::vector<Segment> IndexFile::read_segments(const TrackRecord& track) {
  return query_segments(track, false);
}

std::vector<Segment> IndexFile::read_details(const TrackRecord& track) {
  return query_segments(track, true);
}

std::vector<Segment> IndexFile::read_events(const TrackRecord& track) {
  if (!has_event_tables()) return {};
  return read_segment_rows(database_.prepare_query(
      "SELECT start_ms, end_ms, label, confidence_permille FROM sound_events"
      " WHERE sound = ? ORDER BY start_ms, label",
      track.row_id));
}

AudioSignature IndexFile::read_signature(const TrackRecord& track) {
  Statement statement =
      database_.prepare_query("SELECT pattern, timbre FROM sketches WHERE sound = ?", track.row_id);
  if (!statement.step()) return {};
  return {decode_blob<std::uint16_t>(statement.get_bytes(0)),
          decode_blob<std::int8_t>(statement.get_bytes(1))};
}

std::vector<std::string> IndexFile::read_labels(ResultTier tier) {
  std::vector<std::string> labels;
  if (tier == ResultTier::events && !has_event_tables()) return labels;
  for (Statement statement = database_.prepare_query(
           format_labels_sql(tier == ResultTier::events ? "sound_events" : "segments", tier));
       statement.step();)
    labels.push_back(statement.get_text(0));
  return labels;
}

void IndexFile::read_track_data(FileRecord& record) {
  for (TrackRecord& track : record.tracks) {
    track.segments = read_segments(track);
    track.details = read_details(track);
    track.events = read_events(track);
    track.signature = read_signature(track);
  }
}

std::int64_t IndexFile::find_file_id(const std::filesystem::path& path) {
  return database_.query_scalar(
      "SELECT files.id FROM files JOIN folders ON folders.id = folder WHERE path = ? AND name = ?",
      get_parent_directory(path), path.filename().string());
}

void IndexFile::store_records(const std::vector<FileRecord>& records) {
  if (records.empty()) return;
  database_.run_transaction(true, [&] {
    for (const FileRecord& record : records) insert_record(record);
  });
}

void IndexFile::insert_record(const FileRecord& record) {
  const std::filesystem::path path = record.path;
  database_.query_scalar("DELETE FROM files WHERE id = ?", find_file_id(path));
  const auto find_or_insert_row = [&](const char* select_sql, const char* insert_sql,
                                      const auto&... values) {
    const std::int64_t row_id = database_.query_scalar(select_sql, values...);
    return row_id != 0 ? row_id : database_.query_scalar(insert_sql, values...);
  };
  const auto& [model, model_hash, settings, network_hash, has_tones] = *record.config;
  const std::string network_key = get_network_key(network_hash);
  if (!record.tracks.empty()) insert_network(network_key);
  const auto config_id = find_or_insert_row(
      "SELECT id FROM methods WHERE (model, model_hash, settings, network_hash, tones)"
      " = (?, ?, ?, ?, ?)",
      "INSERT INTO methods VALUES (NULL, ?, ?, ?, ?, ?) RETURNING id", model, model_hash, settings,
      network_key, has_tones);
  const auto directory_id = find_or_insert_row("SELECT id FROM folders WHERE path = ?",
                                               "INSERT INTO folders VALUES (NULL, ?) RETURNING id",
                                               get_parent_directory(path));
  const auto get_stat_field = [&](auto field) {
    return record.file_stat ? std::optional(*record.file_stat.*field) : std::nullopt;
  };
  const auto file_id = database_.query_scalar(
      "INSERT INTO files (folder, name, bytes, modified_ns, fault, offline, method)"
      " VALUES (?, ?, ?, ?, nullif(?, ''), ?, ?) RETURNING id",
      directory_id, path.filename().string(), get_stat_field(&FileStat::size_bytes),
      get_stat_field(&FileStat::modified_ns), record.error, record.is_offline, config_id);
  if (const SharedEventConfig& config = record.event_config) {
    create_event_tables();
    const auto event_config_id = find_or_insert_row(
        "SELECT id FROM event_methods WHERE (model, model_hash, threshold_permille, min_gap_ms)"
        " = (?, ?, ?, ?)",
        "INSERT INTO event_methods VALUES (NULL, ?, ?, ?, ?) RETURNING id", config->model,
        config->model_hash, std::lround(1000 * config->threshold), to_ms(config->min_gap));
    database_.query_scalar("UPDATE files SET event_method = ? WHERE id = ?", event_config_id,
                           file_id);
  }
  for (const TrackRecord& track : record.tracks) insert_track(track, file_id);
}

void IndexFile::insert_track(const TrackRecord& track, std::int64_t file_id) {
  const auto row_id =
      database_.query_scalar("INSERT INTO sounds VALUES (NULL, ?, ?, ?, ?, ?, ?) RETURNING id",
                             file_id, track.track_number, track.channel_number, track.rate_hz,
                             track.channel_count, to_ms(track.duration));
  for (const bool is_detail : {false, true}) {
    for (const auto& [start, end, label, confidence] : is_detail ? track.details : track.segments) {
      if (to_ms(end) <= to_ms(start)) continue;
      database_.query_scalar("INSERT INTO segments VALUES (?, ?, ?, ?, ?, ?)", row_id, is_detail,
                             to_ms(start), to_ms(end), label, std::lround(1000 * confidence));
    }
  }
  for (const auto& [start, end, label, confidence] : track.events) {
    // Two events of one class have the same start only if the timestamps have jumped back.
    database_.query_scalar(
        "INSERT INTO sound_events VALUES (?1, ?2, ?3, max(?4, ?2 + 1), ?5)"
        " ON CONFLICT DO UPDATE SET end_ms = max(end_ms, ?4)",
        row_id, to_ms(start), label, to_ms(end), std::lround(1000 * confidence));
  }
  database_.query_scalar("INSERT INTO sketches VALUES (?, ?, ?)", row_id,
                         std::as_bytes(std::span(track.signature.fingerprint)),
                         std::as_bytes(std::span(track.signature.embedding)));
}

void IndexFile::remove_records(const std::vector<std::string>& paths) {
  if (paths.empty()) return;
  database_.run_transaction(true, [&] {
    for (const auto& path : paths)
      database_.query_scalar("DELETE FROM files WHERE id = ?", find_file_id(path));
    database_.query_scalar("DELETE FROM folders WHERE id NOT IN (SELECT folder FROM files)");
  });
}

void IndexFile::update_model_name(const AnalysisConfig& config) {
  database_.query_scalar("UPDATE methods SET model = ?1 WHERE model_hash = ?2 AND model != ?1",
                         config.model, config.model_hash);
}

void IndexFile::update_model_name(const EventConfig& config) {
  if (!has_event_tables()) return;
  database_.query_scalar(
      "UPDATE event_methods SET model = ?1 WHERE model_hash = ?2 AND model != ?1", config.model,
      config.model_hash);
}

void IndexFile::set_offline(const std::vector<std::string>& paths, bool is_offline) {
  if (paths.empty()) return;
  database_.run_transaction(true, [&] {
    for (const auto& path : paths)
      database_.query_scalar("UPDATE files SET offline = ? WHERE id = ?", is_offline,
                             find_file_id(path));
  });
}

}  // namespace earmark::tool
