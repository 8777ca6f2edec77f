// Keeps one stream connected, from a thread of its own.
#include "tool/monitor/stream_monitor.hpp"

namespace earmark::tool {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// The time between two attempts' starts. It is short at first, so that a brief outage's end is
/// logged exactly.
Duration compute_backoff(Duration outage_duration) {
  return std::clamp<Duration>(outage_duration / 60, 500ms, 10s);
}

}  // namespace

StreamMonitor::StreamMonitor(StreamConfig config, StreamTracker::Outputs outputs)
    : config_(std::move(config)), tracker_(config_, std::move(outputs)) {
  const SourceConnection dry_run(config_, tracker_, history_);
}

void StreamMonitor::start_thread() {
  thread_result_ = std::async(std::launch::async, &StreamMonitor::reconnect_until_stopped, this);
}

bool StreamMonitor::wait_for_thread(Clock::time_point deadline) const {
  return thread_result_.wait_until(deadline) == std::future_status::ready;
}

void StreamMonitor::reconnect_until_stopped() {
  const std::stop_token stop_token = stop_source_.get_token();
  std::mutex mutex;
  std::unique_lock lock(mutex);
  for (Clock::time_point outage_start_time = Clock::now();;) {
    const Clock::time_point attempt_start_time = Clock::now();
    try {
      if (SourceConnection(config_, tracker_, history_).run_until_failure(stop_token))
        outage_start_time = Clock::now();
    } catch (const std::exception& error) {
      tracker_.report_offline(redact_source_text(error.what()));
    }
    std::condition_variable_any().wait_until(
        lock, stop_token, attempt_start_time + compute_backoff(Clock::now() - outage_start_time),
        [] { return false; });
    if (stop_token.stop_requested()) return;
    tracker_.count_reconnection();
  }
}

}  // namespace earmark::tool
