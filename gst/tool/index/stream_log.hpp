// Reads and writes the part of an index that `earmark monitor` logs to (docs/index-format.md).
#pragma once

#include "base/settings_table.hpp"
#include "segmentation/result_tier.hpp"
#include "tool/index/index_file.hpp"

namespace earmark::tool {

constexpr const char* offline_label = "offline";
constexpr const char* alarm_label_prefix = "alarm:";

struct StreamLogRow {
  std::string stream_name;
  bool is_detail = false;  ///< an outage, an alarm or speech-over-music
  Segment segment;         ///< in Unix time
  ResultTier tier = ResultTier::classes;
};

/// The options --since and --until.
struct DateFilter {
  std::optional<std::string> since;
  std::optional<std::string> until;

  static SettingsTable<DateFilter> make_table();
  /// If so, files are not selected, since they have no date.
  bool is_set() const { return since || until; }
};

class StreamLog {
 public:
  using SegmentFilter = std::function<bool(const Segment& segment, bool is_detail)>;
  using EventFilter = std::function<bool(const Segment& event)>;

  explicit StreamLog(IndexFile& index_file)
      : index_file_(index_file), database_(index_file.get_database()) {}

  /// One transaction, which also creates the tables. A row replaces any with its stream, tier,
  /// start and label.
  void store_rows(const std::vector<StreamLogRow>& rows);
  /// Adds the rows of `source`. Of two with the same key, it keeps the longer.
  void merge_log(StreamLog source);

  /// Returns a record for each stream and local day, whose path is NAME/DATE and whose times count
  /// from midnight. Its track holds the segments that `is_selected` accepts and the sound events
  /// that `is_event_selected` accepts, if that is set, clipped to the day and to `dates`.
  /// Throws if `dates` is invalid, or is set and the index has no log.
  std::vector<FileRecord> read_days(const DateFilter& dates, const SegmentFilter& is_selected,
                                    const EventFilter& is_event_selected = {});
  std::vector<std::string> read_labels(ResultTier tier = ResultTier::classes);

 private:
  bool has_tables(ResultTier tier = ResultTier::classes);
  void insert_row(const StreamLogRow& row, bool keeps_longer_row);
  /// Calls `callback` for the rows that overlap the range, by stream name and start.
  void read_rows(ResultTier tier, Duration start_time, Duration end_time,
                 const std::function<void(StreamLogRow)>& callback);

  IndexFile& index_file_;
  Database& database_;
};

}  // namespace earmark::tool
