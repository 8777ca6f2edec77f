// Reads and writes the part of an index that `earmark monitor` logs to (docs/index-format.md).
#include "tool/index/stream_log.hpp"

#include "formats/date_format.hpp"
#include "formats/time_format.hpp"
#include "tool/index/label_sql.hpp"

namespace earmark::tool {
namespace {

using std::chrono::milliseconds;

// The format version does not change, since a release that lacks these tables can ignore them.
constexpr const char* schema_sql = R"(
CREATE TABLE IF NOT EXISTS streams (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE IF NOT EXISTS stream_segments (
  stream INTEGER REFERENCES streams ON DELETE CASCADE, start_ms INTEGER, detail INTEGER,
  label TEXT, end_ms INTEGER NOT NULL, confidence_permille INTEGER NOT NULL,
  PRIMARY KEY (stream, start_ms, detail, label)) WITHOUT ROWID;
)";

Duration parse_date_option(const char* name, const std::optional<std::string>& text,
                           Duration default_time) {
  try {
    return text ? parse_date_time(*text) : default_time;
  } catch (const Error& error) {
    throw Error("--{}: {}", name, error.what());
  }
}

const char* get_table_name(ResultTier tier) {
  return tier == ResultTier::events ? "stream_events" : "stream_segments";
}

/// Splits the rows of each stream at midnight.
class DayCollector {
 public:
  void add_row(StreamLogRow row) {
    for (Segment& segment = row.segment; segment.start < segment.end;) {
      if (segment.start < day_.start_unix_time || segment.start >= day_.end_unix_time)
        day_ = LocalDay::from_unix_time(segment.start);
      const Duration end = std::min(segment.end, day_.end_unix_time);
      FileRecord& record = records_[row.stream_name + '/' + day_.date];
      record.start_unix_time = day_.start_unix_time;
      record.tracks.resize(1);
      TrackRecord& track = record.tracks[0];
      (row.tier == ResultTier::events ? track.events
       : row.is_detail                ? track.details
                                      : track.segments)
          .push_back({segment.start - day_.start_unix_time, end - day_.start_unix_time,
                      segment.label, segment.confidence});
      segment.start = end;
    }
  }

  std::vector<FileRecord> pull_records() {
    std::vector<FileRecord> records;
    for (auto& [path, record] : records_) records.emplace_back(std::move(record)).path = path;
    return records;
  }

 private:
  LocalDay day_;
  std::map<std::string, FileRecord> records_;
};

}  // namespace

SettingsTable<DateFilter> DateFilter::make_table() {
  return {{"since", &DateFilter::since,
           "Only what monitor logged from this date on, such as 2027-01-05 or 2027-01-05T14:30"},
          {"until", &DateFilter::until, "Only what monitor logged before this date"}};
}

bool StreamLog::has_tables(ResultTier tier) {
  if (tier == ResultTier::events && !index_file_.has_event_tables()) return false;
  return database_.query_scalar("SELECT count(*) FROM sqlite_schema WHERE name = 'streams'") > 0;
}

void StreamLog::store_rows(const std::vector<StreamLogRow>& rows) {
  database_.run_transaction(true, [&] {
    database_.execute_script(schema_sql);
    for (const StreamLogRow& row : rows) insert_row(row, false);
  });
}

void StreamLog::merge_log(StreamLog source) {
  if (!source.has_tables()) return;
  database_.run_transaction(true, [&] {
    database_.execute_script(schema_sql);
    for (const ResultTier tier : {ResultTier::classes, ResultTier::events}) {
      source.read_rows(tier, {}, Duration::max(),
                       [&](const StreamLogRow& row) { insert_row(row, true); });
    }
  });
}

void StreamLog::insert_row(const StreamLogRow& row, bool keeps_longer_row) {
  const auto& [start, end, label, confidence] = row.segment;
  database_.query_scalar("INSERT OR IGNORE INTO streams (name) VALUES (?)", row.stream_name);
  const bool is_event = row.tier == ResultTier::events;
  if (is_event) index_file_.create_event_tables();
  database_.query_scalar(
      fmt::format("INSERT INTO {} SELECT id, ?2, {}?4, ?5, ?6 FROM streams WHERE name = ?1"
                  " ON CONFLICT DO UPDATE SET end_ms = ?5, confidence_permille = ?6"
                  " WHERE NOT ?7 OR ?5 > end_ms",
                  get_table_name(row.tier), is_event ? "" : "?3, "),
      row.stream_name, round_to_milliseconds(start), row.is_detail, label,
      round_to_milliseconds(end), std::lround(1000 * confidence), keeps_longer_row);
}

void StreamLog::read_rows(ResultTier tier, Duration start_time, Duration end_time,
                          const std::function<void(StreamLogRow)>& callback) {
  if (!has_tables(tier)) return;
  for (Statement statement = database_.prepare_query(
           fmt::format("SELECT name, {}, start_ms, end_ms, label, confidence_permille"
                       " FROM streams CROSS JOIN {} ON stream = id"
                       " WHERE end_ms > ? AND start_ms < ? AND end_ms BETWEEN start_ms + 1 AND 9e12"
                       " AND start_ms >= 0 ORDER BY name, start_ms",
                       tier == ResultTier::events ? "0" : "detail", get_table_name(tier)),
           start_time / milliseconds{1}, end_time / milliseconds{1});
       statement.step();) {
    callback({statement.get_text(0),
              statement.get_integer(1) != 0,
              {milliseconds{statement.get_integer(2)}, milliseconds{statement.get_integer(3)},
               statement.get_text(4), static_cast<double>(statement.get_integer(5)) / 1000},
              tier});
  }
}

std::vector<FileRecord> StreamLog::read_days(const DateFilter& dates,
                                             const SegmentFilter& is_selected,
                                             const EventFilter& is_event_selected) {
  const Duration since = parse_date_option("since", dates.since, {});
  const Duration until = parse_date_option("until", dates.until, Duration::max());
  if (until <= since)
    throw Error("--until must be later than --since; a date without a time is that day's start");
  if (!has_tables()) {
    if (!dates.is_set()) return {};
    throw Error("--since and --until select what monitor has logged, but {} has only files",
                database_.get_file_name());
  }
  DayCollector collector;
  std::string stream_name;
  // of each detail label or event label, and "" for all the others
  std::map<std::string, Duration> end_times;
  const auto add_row = [&](StreamLogRow row) {
    const bool is_event = row.tier == ResultTier::events;
    if (std::exchange(stream_name, row.stream_name) != row.stream_name) end_times.clear();
    Segment& segment = row.segment;
    // After a restart of the monitor, a server's burst repeats the last seconds.
    Duration& end_time = end_times[row.is_detail || is_event ? segment.label : ""];
    segment.start = std::max(segment.start, end_time);
    end_time = std::max(end_time, segment.end);
    if (!(is_event ? is_event_selected(segment) : is_selected(segment, row.is_detail))) return;
    segment.start = std::max(segment.start, since);
    segment.end = std::min(segment.end, until);
    collector.add_row(std::move(row));
  };
  read_rows(ResultTier::classes, since, until, add_row);
  end_times.clear();
  if (is_event_selected) read_rows(ResultTier::events, since, until, add_row);
  return collector.pull_records();
}

std::vector<std::string> StreamLog::read_labels(ResultTier tier) {
  std::vector<std::string> labels;
  if (!has_tables(tier)) return labels;
  for (Statement statement = database_.prepare_query(format_labels_sql(get_table_name(tier), tier));
       statement.step();)
    labels.push_back(statement.get_text(0));
  return labels;
}

}  // namespace earmark::tool
