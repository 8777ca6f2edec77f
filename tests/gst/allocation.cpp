// Bounds the heap allocations for each buffer in the hearing aid's elements.
#include <algorithm>

#include "element_harness.hpp"
#include "support/allocation_counter.hpp"

using namespace earmark;
using namespace earmark::test;

namespace {

struct AllocationCase {
  const char* description;
  std::size_t max_median_count;  ///< for a buffer that completes no decision
  std::size_t max_count;         ///< for any buffer, including one that ends a segment
};

// These allocations are for buffers, metas, events and messages. With GStreamer 1.22 the counts are
// 3 and 3, 7 and 29, and 68 and 90. With 1.28 they are 3 and 3, 8 and 38, and 77 and 107.
constexpr std::array<AllocationCase, 4> allocation_cases{{
    {"noisereduce", 4, 4},
    {"audioclassifier model=scenes", 8, 40},
    {"audioclassifier model=scenes ! sceneswitch", 80, 112},
    {"soundeventdetector threshold=1", 8, 64},
}};

}  // namespace

TEST_EACH(elements_allocate_a_bounded_number_of_blocks_for_each_buffer, allocation_cases.size()) {
  constexpr std::size_t sample_rate_hz = 48000;
  constexpr std::size_t frames_per_buffer = 96;  // 2 ms
  constexpr std::size_t warm_up_buffer_count = 2500;
  const auto& [description, max_median_count, max_count] = allocation_cases[case_index];
  const Signal mono = resample_signal(make_four_class_signal(), rate_hz, sample_rate_hz);
  const Signal stereo = interleave_channels({mono, mono});
  ElementHarness harness(description, make_audio_caps(sample_rate_hz, 2));

  std::vector<std::size_t> counts;
  for (std::size_t index = 0; index < mono.size() / frames_per_buffer; ++index) {
    auto buffer = gst::make_buffer(
        std::span(stereo).subspan(2 * frames_per_buffer * index, 2 * frames_per_buffer));
    gst::PtsRange{2 * ms * index, 2 * ms * (index + 1)}.set_buffer_timestamps(buffer.get());
    const std::size_t initial_count = get_allocation_count();
    const GstFlowReturn flow = gst_harness_push(harness.get_gst_harness(), buffer.release());
    const std::size_t count = get_allocation_count() - initial_count;
    CHECK(flow == GST_FLOW_OK);
    if (index < warm_up_buffer_count) continue;
    counts.push_back(count);
    CHECK(!harness.pull_buffers().empty());
  }
  std::ranges::sort(counts);
  CHECK(counts.front() > 0);  // Otherwise the counter is not working.
  CHECK(counts[counts.size() / 2] <= max_median_count);
  CHECK(counts.back() <= max_count);
}
