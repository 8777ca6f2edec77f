// The SQL that creates each format of an index (docs/index-format.md).
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>

namespace earmark::tool {

inline constexpr std::int64_t application_id = 0x45726d6b;  // "Ermk"

// Paths and names have no type, since those that are not UTF-8 are BLOBs.
inline constexpr const char* format_1_sql = R"(
CREATE TABLE methods (
  id INTEGER PRIMARY KEY, model NOT NULL, model_hash TEXT NOT NULL, settings TEXT NOT NULL,
  network_hash TEXT NOT NULL);
CREATE TABLE folders (id INTEGER PRIMARY KEY, path NOT NULL UNIQUE);
CREATE TABLE files (
  id INTEGER PRIMARY KEY, folder INTEGER NOT NULL REFERENCES folders, name NOT NULL,
  bytes INTEGER, modified_ns INTEGER, fault, offline INTEGER NOT NULL,
  method INTEGER NOT NULL REFERENCES methods, UNIQUE (folder, name));
CREATE TABLE sounds (
  id INTEGER PRIMARY KEY, file INTEGER NOT NULL REFERENCES files ON DELETE CASCADE,
  track INTEGER NOT NULL, channel INTEGER NOT NULL, rate_hz INTEGER NOT NULL,
  channels INTEGER NOT NULL, length_ms INTEGER NOT NULL);
CREATE INDEX sounds_by_file ON sounds (file);
CREATE TABLE segments (
  sound INTEGER REFERENCES sounds ON DELETE CASCADE, detail INTEGER, start_ms INTEGER,
  end_ms INTEGER NOT NULL, label TEXT NOT NULL, confidence_permille INTEGER NOT NULL,
  PRIMARY KEY (sound, detail, start_ms)) WITHOUT ROWID;
CREATE TABLE sketches (
  sound INTEGER PRIMARY KEY REFERENCES sounds ON DELETE CASCADE, pattern BLOB NOT NULL,
  timbre BLOB NOT NULL);
)";

// What format 2 adds.
inline constexpr const char* format_2_sql = R"(
CREATE TABLE networks (hash TEXT PRIMARY KEY, model BLOB NOT NULL);
ALTER TABLE methods ADD COLUMN tones INTEGER NOT NULL DEFAULT 0;
PRAGMA user_version = 2;
)";

// What format 3 adds, except the view `events`. Only an index with sound events gets it, so that
// earlier releases can open any other. StreamLog creates the table `streams`.
inline constexpr const char* format_3_sql = R"(
CREATE TABLE event_methods (
  id INTEGER PRIMARY KEY, model NOT NULL, model_hash TEXT NOT NULL,
  threshold_permille INTEGER NOT NULL, min_gap_ms INTEGER NOT NULL);
ALTER TABLE files ADD COLUMN event_method INTEGER REFERENCES event_methods;
CREATE TABLE sound_events (
  sound INTEGER REFERENCES sounds ON DELETE CASCADE, start_ms INTEGER, label TEXT,
  end_ms INTEGER NOT NULL, confidence_permille INTEGER NOT NULL,
  PRIMARY KEY (sound, start_ms, label)) WITHOUT ROWID;
CREATE TABLE stream_events (
  stream INTEGER REFERENCES streams ON DELETE CASCADE, start_ms INTEGER, label TEXT,
  end_ms INTEGER NOT NULL, confidence_permille INTEGER NOT NULL,
  PRIMARY KEY (stream, start_ms, label)) WITHOUT ROWID;
CREATE INDEX sound_events_by_label ON sound_events (label);
CREATE INDEX stream_events_by_label ON stream_events (label);
PRAGMA user_version = 3;
)";

// Concatenation gives TEXT, which clients cannot decode if either part is not UTF-8.
inline std::string format_view_sql(std::string_view view_name, std::string_view table_name) {
  return fmt::format(R"(CREATE VIEW {} AS
  SELECT iif('blob' IN (typeof(path), typeof(name)), CAST(path || name AS BLOB), path || name)
    AS path, track, channel, start_ms / 1000.0 AS start, end_ms / 1000.0 AS end,
    label, confidence_permille / 1000.0 AS confidence
  FROM {} JOIN sounds ON sounds.id = sound JOIN files ON files.id = file
    JOIN folders ON folders.id = folder)",
                     view_name, table_name);
}

}  // namespace earmark::tool
