// One connection to a live source: a pipeline that decodes it, and dates its audio.
#pragma once

#include <atomic>
#include <mutex>
#include <stop_token>

#include "common/gst_ptr.hpp"
#include "engine/arrival_clock.hpp"
#include "tool/monitor/programme_dates.hpp"
#include "tool/monitor/stream_config.hpp"
#include "tool/monitor/stream_tracker.hpp"

namespace earmark::tool {

/// What the earlier connections to a source have found. A server whose encoder has stopped still
/// sends its last audio to each new client, and that must not be dated as new.
struct SourceHistory {
  std::string last_segment_uri;
  std::optional<Duration> end_unix_time;  ///< of the live audio so far
  bool has_stalled = false;               ///< in the last connection
  bool was_unreachable = false;           ///< The last connection had no audio at all.
};

class SourceConnection {
 public:
  /// Throws if the source cannot be parsed, or no element handles it.
  SourceConnection(const StreamConfig& config, StreamTracker& tracker, SourceHistory& history);

  /// Passes audio to the tracker until the source fails, and then reports that to it. Also returns
  /// after a stop request. Returns whether there was any live audio.
  bool run_until_failure(const std::stop_token& stop_token);

  // The pipeline calls these from its threads.
  void handle_buffer(GstBuffer* buffer);
  void handle_event(GstEvent* event);
  bool handle_message(GstMessage* message);

 private:
  /// Returns the cause of the failure, or null after a stop request.
  std::optional<std::string> wait_for_failure(const std::stop_token& stop_token);
  std::optional<std::string> check_input();
  void count_segment(const GstStructure* statistics);
  Duration get_segment_duration() const;

  /// Calls `function` with the lock held. An exception is the connection's failure.
  void run_unless_failed(const std::function<void()>& function);
  void link_decoded_pad(GstPad* pad);
  void handle_tags(const GstTagList* tags);
  void queue_buffer(GstBuffer* buffer);
  void prepare_first_buffer();
  bool is_backlog(const AudioChunk& chunk, Duration unix_time) const;
  void flush_queue();

  StreamTracker& tracker_;
  SourceHistory& history_;
  const SourceHistory initial_history_ = history_;
  gst::GstPtr<GstElement> sink_;
  gst::GstPtr<GstPad> sink_pad_;
  std::atomic<bool> is_segmented_ = false;
  bool has_first_buffer_ = false;
  bool is_playlist_finished_ = false;  ///< It has EXT-X-ENDLIST.
  ProgrammeDates programme_dates_;

  std::mutex mutex_;  ///< for the members below
  DatingQueue<AudioChunk> queue_;
  gst::GstPtr<GstCaps> caps_;
  std::optional<gst::BufferReader> reader_;
  std::optional<std::string> pending_title_;
  std::optional<std::string> failure_;
  std::chrono::steady_clock::time_point last_arrival_time_ = std::chrono::steady_clock::now();
  Duration received_duration_{};
  std::size_t segment_count_ = 0;
  bool has_waited_for_audio_ = false;
  bool is_in_first_delivery_ = true;
  bool has_live_audio_ = false;

  Pipeline pipeline_;
};

}  // namespace earmark::tool
