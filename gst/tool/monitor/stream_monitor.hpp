// Keeps one stream connected, from a thread of its own.
#pragma once

#include <condition_variable>
#include <future>

#include "tool/monitor/source_connection.hpp"

namespace earmark::tool {

class StreamMonitor {
 public:
  /// Throws if `config` is invalid. It does not connect yet.
  StreamMonitor(StreamConfig config, StreamTracker::Outputs outputs);
  StreamMonitor(const StreamMonitor&) = delete;
  StreamMonitor& operator=(const StreamMonitor&) = delete;
  ~StreamMonitor() { request_stop(); }

  const std::string& get_name() const { return config_.name; }
  StreamTracker& get_tracker() { return tracker_; }

  void start_thread();
  void request_stop() { stop_source_.request_stop(); }
  /// Returns false if the thread still runs at `deadline`, as when a source element is blocked.
  bool wait_for_thread(std::chrono::steady_clock::time_point deadline) const;

 private:
  void reconnect_until_stopped();

  StreamConfig config_;
  StreamTracker tracker_;
  SourceHistory history_;
  std::stop_source stop_source_;
  std::future<void> thread_result_;
};

using StreamMonitors = std::vector<std::unique_ptr<StreamMonitor>>;

}  // namespace earmark::tool
