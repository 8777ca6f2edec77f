// Finds the decoded buffer at which each EXT-X-PROGRAM-DATE-TIME of HLS applies.
#pragma once

#include <deque>
#include <mutex>
#include <optional>

#include "common/pts_range.hpp"
#include "tool/monitor/pipeline.hpp"

namespace earmark::tool {

/// hlsdemux sends each segment's date as a tag. But a container's creation time has the same tag,
/// demuxers drop the first one, and the tag overtakes the audio that a parser holds: over 1 s of
/// silence. So the dates are read where they leave hlsdemux, and get a timestamp before the parser.
class ProgrammeDates {
 public:
  struct Date {
    Duration unix_time{};
    std::optional<Duration> timestamp = {};  ///< null in packed audio, where only the tag marks it
    bool has_reached_parser = false;
  };

  /// Call it for each element that is added to the pipeline.
  void watch_element(GstElement* element);
  /// Call it with the tags of the decoded stream.
  void handle_decoded_tags(const GstTagList* tags);
  /// Call it for each decoded buffer. Returns the date of its start, if it starts a segment.
  std::optional<Date> pull_date(std::optional<Duration> timestamp);

 private:
  struct DemuxerProbe {
    ProgrammeDates& self;
    void handle_buffer(GstBuffer* /*buffer*/) {}
    void handle_event(GstEvent* event);
  };

  struct ParserProbe {
    ProgrammeDates& self;
    void handle_buffer(GstBuffer* buffer);
    void handle_event(GstEvent* event);
  };

  /// Returns null unless the date in `tags` is one of `dates_`. Requires the lock.
  Date* find_date(const GstTagList* tags);

  DemuxerProbe demuxer_probe_{*this};
  ParserProbe parser_probe_{*this};
  std::mutex mutex_;
  std::deque<Date> dates_;                    ///< whose tags have not reached the decoder's output
  std::optional<Duration> parser_unix_time_;  ///< the date that awaits the parser's next buffer
  std::deque<Date> decoded_dates_;            ///< whose buffers have not been decoded
  bool has_first_buffer_ = false;
};

}  // namespace earmark::tool
