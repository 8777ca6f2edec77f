// Tests GateTimeline against a direct computation on a grid of milliseconds.
#include "segmentation/gate_timeline.hpp"

#include <array>
#include <random>

#include "support/test.hpp"

using namespace earmark;
using std::chrono::milliseconds;

TEST(forced_decision_keeps_selected_time_although_a_video_has_not_started) {
  GateTimeline timeline;
  KeyFrameIndex video;
  const std::array videos{&video};
  timeline.add_label(milliseconds{0}, milliseconds{100}, false);
  timeline.add_label(milliseconds{100}, milliseconds{300}, true);
  timeline.update(videos);
  CHECK(timeline.find_interval({}) == nullptr);
  timeline.force_decision(milliseconds{200});
  timeline.update(videos);
  CHECK(timeline.find_interval({})->start == milliseconds{100});
  CHECK(timeline.get_decided_time() == milliseconds{300});
}

// Labels last 20 ms and frames 40 ms, and they arrive in a random interleaving.
TEST_EACH(gate_timeline_selects_the_same_times_for_any_interleaving_of_labels_and_video, 40) {
  constexpr int end_ms = 20000;
  std::mt19937 rng(case_index);
  const auto pre_roll_ms = static_cast<int>(rng() % 20 * 10);
  const auto post_roll_ms = static_cast<int>(rng() % 20 * 10);
  const auto gop_ms = static_cast<int>(40 * (1 + rng() % 12));
  std::vector<bool> labels(end_ms / 20);
  for (std::size_t i = 1; i < labels.size(); ++i)
    labels[i] = rng() % (labels[i - 1] ? 5 : 40) == 0 ? !labels[i - 1] : labels[i - 1];

  std::vector<bool> expected(end_ms + 1000);
  for (int time_ms = 0; time_ms < end_ms; time_ms += 20) {
    if (!labels[time_ms / 20]) continue;
    std::fill(expected.begin() + std::max(time_ms - pre_roll_ms, 0) / gop_ms * gop_ms,
              expected.begin() + (time_ms + 20 + post_roll_ms + 39) / 40 * 40, true);
  }

  GateTimeline timeline;
  timeline.set_margins({milliseconds{pre_roll_ms}, milliseconds{post_roll_ms}, milliseconds{5000}});
  KeyFrameIndex video{.frame_rate_hz = 25};
  const std::array videos{&video};
  int checked_ms = 0;
  int output_ms = 0;
  for (int label_ms = 0, frame_ms = 0; label_ms < end_ms || frame_ms < end_ms;) {
    const bool is_label_next = rng() % 2 == 0;
    for (auto count = rng() % 60; count > 0; --count) {
      if (is_label_next && label_ms < end_ms) {
        timeline.add_label(milliseconds{label_ms}, milliseconds{label_ms + 20},
                           labels[label_ms / 20]);
        label_ms += 20;
      } else if (!is_label_next && frame_ms < end_ms) {
        if (frame_ms % gop_ms == 0) video.times.emplace_back(milliseconds{frame_ms});
        video.end_time = milliseconds{frame_ms += 40};
      }
      timeline.update(videos);
      // Each time is checked as soon as it is decided.
      for (; milliseconds{checked_ms} < timeline.get_decided_time(); ++checked_ms) {
        const milliseconds time{checked_ms};
        const GateTimeline::Interval* interval = timeline.find_interval(time);
        if (expected[checked_ms] != (interval != nullptr && interval->start <= time) ||
            timeline.to_output_time(time) != milliseconds{output_ms})
          CHECK_EQ(checked_ms, "no mismatch");
        output_ms += expected[checked_ms] ? 1 : 0;
      }
    }
  }
  CHECK(checked_ms >= end_ms - pre_roll_ms - gop_ms);
  CHECK(output_ms > 0);
}
