// Tests ArrivalClock on simulated streams, in which the true date of each block is known.
#include "engine/arrival_clock.hpp"

#include <array>
#include <functional>
#include <random>
#include <utility>

#include "support/test.hpp"

namespace earmark::test {
namespace {

using namespace std::chrono_literals;

constexpr Duration start_time = 1'800'000'000s;

/// Each block carries its true date.
class SimulatedStream {
 public:
  /// Sends `duration` of audio, in blocks that arrive at `get_arrival(true end of the block)`.
  void send_audio(Duration duration, const std::function<Duration(Duration)>& get_arrival) {
    bool is_increasing = true;
    for (Duration sent{}; sent < duration; sent += block_duration) {
      const Duration date = time;
      time += from_seconds(to_seconds(block_duration) * clock_ratio);
      arrival_ = std::max(arrival_, get_arrival(time));
      queue.push_block(date, std::nullopt, block_duration, arrival_);
      ++pending_count;
      while (const auto dated = queue.pop_block()) {
        max_error = std::max(max_error, abs(dated->unix_time - dated->block));
        is_increasing &= dated->unix_time > std::exchange(last_date_, dated->unix_time);
        --pending_count;
      }
    }
    CHECK(is_increasing);
  }
  void send_audio(Duration duration) { send_audio(duration, std::identity{}); }

  DatingQueue<Duration> queue;
  Duration time = start_time;
  Duration block_duration = 100ms;
  double clock_ratio = 1;
  Duration max_error{};
  std::size_t pending_count = 0;

 private:
  Duration arrival_{};
  Duration last_date_{};
};

TEST_EACH(arrival_clock_dates_a_burst_at_any_link_speed, 4) {
  const int speed = std::array{2, 5, 50, 5000}[case_index];
  SimulatedStream stream;
  stream.send_audio(60s, [&](Duration time) {
    return std::max(time, start_time + 16s + (time - start_time) / speed);
  });
  CHECK(stream.max_error < 200ms && stream.pending_count == 0);
}

TEST_EACH(arrival_clock_follows_a_week_of_drift_under_jitter, 2) {
  std::mt19937 random(7);
  std::exponential_distribution<double> delay_seconds(10);
  SimulatedStream stream;
  stream.block_duration = 500ms;
  stream.clock_ratio = case_index == 0 ? 1.0005 : 0.9995;  // 5 minutes in a week
  stream.send_audio(7 * 24h,
                    [&](Duration time) { return time + from_seconds(delay_seconds(random)); });
  CHECK(stream.max_error < 300ms && stream.pending_count < 10);
}

TEST(arrival_clock_tells_delayed_audio_from_lost_audio) {
  std::mt19937 random(11);
  std::uniform_real_distribution<double> seconds(1, 20);
  SimulatedStream stream;
  for (int index = 0; index < 100; ++index) {
    stream.send_audio(5s);
    const Duration resume_time = stream.time + from_seconds(seconds(random));
    if (random() % 2 == 0) stream.time = resume_time;
    stream.send_audio(25s, [&](Duration time) { return std::max(time, resume_time); });
  }
  CHECK(stream.max_error < 100ms && stream.pending_count == 0);
}

TEST(arrival_clock_takes_segments_that_arrive_together_for_no_gap) {
  SimulatedStream stream;
  stream.queue.get_clock().set_jitter(9s);
  stream.send_audio(600s, [](Duration time) {
    const std::int64_t segment_number = (time - start_time + 6s - 1ns) / 6s;
    return start_time + std::max<std::int64_t>(segment_number, 3) * 6s + (segment_number % 3) * 1s;
  });
  CHECK(stream.max_error <= 2s && stream.pending_count == 0);
}

TEST(arrival_clock_prefers_the_streams_own_date) {
  SimulatedStream stream;
  for (int index = 0; index < 10; ++index) {
    stream.time += index % 2 * 30s;
    stream.queue.get_clock().set_date(stream.time);
    stream.send_audio(6s, [](Duration time) { return time + 1h; });
  }
  CHECK(stream.max_error == 0s && stream.pending_count == 0);
}

TEST(arrival_clock_detects_a_file_that_is_read_at_full_speed) {
  SimulatedStream stream;
  stream.send_audio(130s, [](Duration time) { return start_time + (time - start_time) / 100; });
  CHECK(stream.queue.get_clock().is_faster_than_real_time());
  CHECK(!stream.queue.get_clock().has_settled());
}

}  // namespace
}  // namespace earmark::test
