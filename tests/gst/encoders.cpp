// Tests of audiolabelenc, audiofeatureenc and auditoryscope.
#include <ctime>

#include "element_harness.hpp"

using namespace earmark;
using namespace earmark::test;

namespace {

Signal make_speech_then_silence() {
  return concatenate_signals({load_speech(3), make_silence(20)});
}

}  // namespace

TEST_EACH(audiolabelenc_pushes_contiguous_text_cues_of_at_most_500_ms, 2) {
  ElementHarness harness("audioclassifier ! audiolabelenc");
  const Signal signal = make_speech_then_silence();
  const std::size_t frames_per_buffer = case_index == 0 ? 160 : 48000;
  Buffers cues;
  GstClockTime end_pts = 0;
  for (std::size_t start = 0; start < signal.size(); start += frames_per_buffer) {
    const auto block =
        std::span(signal).subspan(start, std::min(frames_per_buffer, signal.size() - start));
    harness.push({block.begin(), block.end()}, frames_per_buffer);
    for (auto& cue : harness.pull_buffers()) {
      if (!cues.empty()) CHECK_EQ(cue->pts, end_pts);
      CHECK(cue->duration > 0 && cue->duration <= 500 * ms);
      end_pts = cue->pts + cue->duration;
      cues.push_back(std::move(cue));
    }
    // The first cue starts at the first decision, which is within the first second.
    CHECK(harness.next_pts - end_pts <= (cues.empty() ? second : 500 * ms));
  }
  CHECK(gst_buffer_memcmp(cues.front().get(), 0, "speech", 6) == 0 ||
        gst_buffer_memcmp(cues[1].get(), 0, "speech", 6) == 0);
  CHECK(gst_buffer_memcmp(cues.back().get(), 0, "silence", 7) == 0);
}

TEST(audiolabelenc_jsonl_writes_null_end_for_ongoing_silence) {
  ElementHarness harness("audioclassifier ! audiolabelenc format=jsonl time-origin=1:00:00");
  harness.push(make_speech_then_silence());
  CHECK_CONTAINS(harness.pull_bytes(), R"({"start":3603.000,"end":null,"label":"silence")");
  harness.send_eos();
  CHECK_EQ(harness.pull_bytes(),
           R"({"start":3603.000,"end":3623.000,"label":"silence","confidence":1.000})"
           "\n");
}

TEST(audiolabelenc_csv_fills_timestamp_gaps_and_restarts_after_flush) {
  ElementHarness harness("vad ! audiolabelenc format=csv");
  harness.push(load_speech(3));
  harness.pull_bytes();
  harness.simulate_seek(50 * second);
  harness.push(make_silence(1));
  harness.next_pts += 2 * second;
  CHECK_EQ(harness.push_and_send_eos(make_silence(1)).pull_bytes(),
           "start,end,label,confidence\n0.000,1.000,non-speech,1.000\n"
           "1.000,3.000,non-speech,1.000\n3.000,4.000,non-speech,1.000\n");
}

TEST_EACH(audiolabelenc_time_origin_now_offsets_rows_by_local_time_of_day, 2) {
  const auto [time_zone, utc_offset_seconds] =
      std::array{std::pair{"UTC0", 0.0}, std::pair{"IST-5:30", 19800.0}}[case_index];
  g_setenv("TZ", time_zone, TRUE);
  tzset();
  const auto get_utc_seconds = [] {
    return std::floor(static_cast<double>(g_get_real_time()) / 1000) / 1000;
  };
  const double start_seconds = get_utc_seconds();
  const std::string row = ElementHarness("vad ! audiolabelenc format=audacity time-origin=now")
                              .push_and_send_eos(make_silence(1))
                              .pull_bytes();
  const double elapsed_seconds = get_utc_seconds() - start_seconds;
  // Modulo one day, the origin lies between the two readings of the clock.
  CHECK_NEAR(std::remainder(std::stod(row) - utc_offset_seconds - start_seconds, 86400),
             elapsed_seconds / 2, elapsed_seconds / 2 + 0.002);
}

TEST(audiofeatureenc_csv_has_column_names_and_running_times_after_seek) {
  ElementHarness harness("auditoryspectrum ! clipfeatures coefficients=2 ! audiofeatureenc");
  harness.simulate_seek(7 * second);
  harness.push(make_silence(1.5));
  harness.next_pts += 2 * second;
  CHECK_EQ(harness.push_and_send_eos(make_silence(0.5)).pull_bytes(),
           "time,dct0-mean,dct1-mean,dct0-variance,dct1-variance,energy\n"
           "0.000,0,0,0,0,0\n1.000,0,0,0,0,0\n3.500,0,0,0,0,0\n");
}

TEST(audiofeatureenc_posts_error_when_columns_change_mid_stream) {
  ElementHarness harness("auditoryspectrum ! clipfeatures ! audiofeatureenc");
  harness.push(make_silence(2));
  harness.set_property("auditoryspectrum", "fft-size", "512");
  CHECK(harness.push(make_silence(3)) != GST_FLOW_OK);
  CHECK_CONTAINS(harness.get_error_message(), "the features changed");
}

TEST(auditoryscope_draws_sine_at_its_band_and_label_in_its_colour) {
  constexpr std::size_t width = 640;
  ElementHarness harness(
      "vad ! auditoryscope duration=1000000000 ! video/x-raw,width=640,height=404,framerate=5/1 ! "
      "identity");
  const Buffers frames = harness.push_and_send_eos(make_sine(1000, 2)).pull_buffers();
  CHECK_EQ(frames.size(), 10);
  const gst::BufferMap buffer_map(frames.back().get());
  const auto get_green_value = [&](std::size_t y) {
    return buffer_map.as_span<const std::uint32_t>()[y * width + 200] >> 8U & 255U;
  };
  std::size_t brightest_y = 0;
  for (std::size_t y = 0; y < 350; ++y)
    brightest_y = get_green_value(y) > get_green_value(brightest_y) ? y : brightest_y;
  // The plot is 356 high. 1 kHz is 47 bands up, as 500 Hz is 23 up and an octave has 24.
  CHECK_NEAR(brightest_y, 356 * (1 - 47.5 / 120), 6);
  CHECK_NEAR(get_green_value(400), 0.3 * 255, 1);
}
