// The data that an index stores for one file.
#pragma once

#include <filesystem>
#include <optional>

#include "base/algorithms.hpp"
#include "search/audio_signature.hpp"
#include "segmentation/segment.hpp"

namespace earmark::tool {

/// Identifies a version of a file.
struct FileStat {
  std::int64_t size_bytes = 0;
  std::int64_t modified_ns = 0;

  bool operator==(const FileStat&) const = default;
};

/// The model and settings with which a file was analysed: a row of the table `methods`.
struct AnalysisConfig {
  std::string model;  ///< a built-in model's name, or an absolute path
  std::string model_hash;
  std::string settings;      ///< "classes=a,b", then " name=value" for each option, sorted by name
  std::string network_hash;  ///< of the SignatureNetwork that computed the AudioSignature
  bool has_tones = true;     ///< false if the analysis was that of format 1, which found no tones

  /// Ignores `model`, since a model file may be moved or renamed, and `has_tones`.
  bool operator==(const AnalysisConfig& other) const {
    return model_hash == other.model_hash && settings == other.settings &&
           network_hash == other.network_hash;
  }
};

/// The model and settings that detected a file's sound events: a row of the table `event_methods`.
struct EventConfig {
  std::string model;  ///< a built-in model's name, or an absolute path
  std::string model_hash;
  double threshold = 0;
  Duration min_gap{};

  /// Ignores `model`, since a model file may be moved or renamed.
  bool operator==(const EventConfig& other) const {
    return model_hash == other.model_hash && threshold == other.threshold &&
           min_gap == other.min_gap;
  }
};

using SharedEventConfig = std::shared_ptr<const EventConfig>;

/// One audio track, or one channel of it.
struct TrackRecord {
  std::size_t track_number = 1;
  std::size_t channel_number = 0;  ///< 0 for the downmix
  std::size_t rate_hz = 0;
  std::size_t channel_count = 0;
  Duration duration{};
  std::vector<Segment> segments = {};
  std::vector<Segment> details = {};  ///< `speech-over-music` and `tone`, which overlap `segments`
  std::vector<Segment> events = {};   ///< sound events, which may overlap each other
  AudioSignature signature = {};
  std::int64_t row_id = 0;  ///< in the table `sounds` of the index that it was read from
};

struct FileRecord {
  std::string path;  ///< absolute
  /// Null after an error that the file's content did not cause, so that the next run retries it.
  std::optional<FileStat> file_stat = {};
  std::string error = {};
  bool is_offline = false;  ///< Its directory was missing, empty or unreadable in the last run.
  std::vector<TrackRecord> tracks = {};
  std::shared_ptr<const AnalysisConfig> config = {};
  /// Null unless the file was analysed for sound events. A failed analysis keeps it for the next.
  SharedEventConfig event_config = {};
  /// Set only if the record is a day of a monitored stream, rather than a file: see StreamLog.
  std::optional<Duration> start_unix_time = {};

  Duration get_total_duration() const { return sum_values(tracks, &TrackRecord::duration); }

  /// A suffix such as ".track2" that distinguishes `track` from the others in `tracks`.
  std::string format_track_suffix(const TrackRecord& track) const {
    return (tracks.back().track_number > 1 ? fmt::format(".track{}", track.track_number) : "") +
           (track.channel_number > 0 ? fmt::format(".channel{}", track.channel_number) : "");
  }
};

}  // namespace earmark::tool
