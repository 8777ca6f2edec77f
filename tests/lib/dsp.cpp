// Tests of lib/dsp: SIMD kernels, power spectra, conversion to mono and noise tracking.
#include <hwy/targets.h>

#include <complex>
#include <numbers>

#include "dsp/mono_converter.hpp"
#include "dsp/noise_tracker.hpp"
#include "dsp/power_spectrum.hpp"
#include "dsp/range_averager.hpp"
#include "dsp/simd.hpp"
#include "lib/analysis.hpp"
#include "nn/packed_matrix.hpp"

using namespace earmark;
using namespace earmark::test;

namespace {

Signal to_mono(const Signal& input, const AudioFormat& format, std::size_t channel_number = 0,
               unsigned chunk_seed = 0) {
  MonoConverter converter(format, rate_hz, channel_number);
  Signal output;
  const auto append_output = [&](FloatSpan samples) {
    output.insert(output.end(), samples.begin(), samples.end());
  };
  for_each_random_chunk(input, chunk_seed, format.channel_count,
                        [&](FloatSpan chunk) { append_output(converter.push(chunk)); });
  append_output(converter.drain());
  return output;
}

/// Ignores `margin` samples at each end, where a filter's output depends on the padding.
double compute_max_difference(const Signal& a, const Signal& b, std::size_t margin = 200) {
  CHECK_EQ(a.size(), b.size());
  double max_difference = 0;
  for (std::size_t i = margin; i + margin < a.size(); ++i)
    max_difference = std::max<double>(max_difference, std::abs(a[i] - b[i]));
  return max_difference;
}

Signal make_random_values(std::size_t value_count, unsigned seed) {
  return make_white_noise(static_cast<double>(value_count) / rate_hz, 1, seed);
}

template <typename Callback>
void for_each_simd_target(const Callback& callback) {
  for (const auto target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    callback();
  }
  hwy::SetSupportedTargetsForTest(0);
}

constexpr std::array<std::size_t, 8> sample_rates_hz{8000,  11025, 22050, 32000,
                                                     44100, 44101, 48000, 192000};

}  // namespace

TEST(simd_product_dot_and_sum_match_scalar_loops_at_every_length) {
  for_each_simd_target([] {
    for (std::size_t n = 1; n < 150; ++n) {
      const Signal x = make_random_values(3, 1);
      const Signal matrix = make_random_values(3 * n, 2);
      Signal y(n, 1);
      simd::add_matrix_product(x, matrix, y);
      double expected_dot = 0;
      double expected_sum = 0;
      for (std::size_t i = 0; i < n; ++i) {
        CHECK_NEAR(y[i], 1 + x[0] * matrix[i] + x[1] * matrix[n + i] + x[2] * matrix[2 * n + i],
                   1e-5);
        expected_dot += y[i] * matrix[i];
        expected_sum += y[i];
      }
      CHECK_NEAR(simd::dot(y, FloatSpan(matrix).first(n)), expected_dot, 1e-3);
      CHECK_NEAR(simd::sum(y), expected_sum, 1e-3);
    }
  });
}

TEST(simd_add_and_find_max_index_match_scalar_loops_at_every_length) {
  for_each_simd_target([] {
    CHECK_EQ(simd::find_max_index({}), 0);
    for (std::size_t n = 1; n < 50; ++n) {
      const Signal x = make_random_values(n, 1);
      Signal y(n, -10);
      simd::add(x, y);
      for (std::size_t i = 0; i < n; ++i) {
        CHECK_EQ(y[i], x[i] - 10);
        Signal with_equal_maxima = y;
        with_equal_maxima[i] = with_equal_maxima.back() = -1;
        CHECK_EQ(simd::find_max_index(with_equal_maxima), i);
      }
    }
  });
}

TEST_EACH(packed_matrix_batched_product_matches_per_vector_product, 12) {
  for_each_simd_target([&] {
    const std::size_t batch_size = case_index + 1;
    const std::size_t row_count = 5 + 7 * batch_size;
    const std::size_t column_count = 3 + 6 * batch_size;
    const simd::PackedMatrix matrix(make_random_values(row_count * column_count, 2),
                                    make_random_values(column_count, 3));
    const Signal x = make_random_values(batch_size * row_count, 1);
    Signal batch_output(batch_size * column_count, 1);
    matrix.multiply(x, batch_output, simd::PackedMatrix::Activation::residual_relu);
    Signal single_output(column_count);
    for (std::size_t i = 0; i < batch_output.size(); ++i) {
      matrix.multiply(FloatSpan(x).subspan(i / column_count * row_count, row_count), single_output);
      CHECK_EQ(batch_output[i], 1 + std::max(single_output[i % column_count], 0.0F));
    }
  });
}

TEST_EACH(range_averager_matches_scalar_means_for_random_edges, 10) {
  for_each_simd_target([&] {
    std::mt19937 rng(case_index);
    std::vector<std::size_t> edges{16};
    while (edges.size() < 2 + 5UL * case_index) edges.push_back(edges.back() + 1 + rng() % 20);
    const Signal x = make_random_values(edges.back(), 1);
    Signal means(edges.size() - 1);
    simd::RangeAverager(edges, x.size()).compute_means(x, means);
    for (std::size_t i = 0; i < means.size(); ++i)
      CHECK_NEAR(
          means[i],
          std::accumulate(&x[edges[i]], x.data() + edges[i + 1], 0.0) / (edges[i + 1] - edges[i]),
          1e-5);
  });
}

TEST(packed_matrix_product_is_accurate_to_eight_bits) {
  for_each_simd_target([] {
    for (std::size_t n = 1; n < 70; ++n) {
      const Signal x = make_random_values(1 + n % 7, 1);
      const Signal matrix = make_random_values(x.size() * n, 2);
      const Signal bias = make_random_values(n, 3);
      Signal y(n);
      simd::PackedMatrix(matrix, bias).multiply(x, y);
      for (std::size_t column_index = 0; column_index < n; ++column_index) {
        double expected = bias[column_index];
        double magnitude_sum = 0;
        for (std::size_t row_index = 0; row_index < x.size(); ++row_index) {
          expected += x[row_index] * matrix[row_index * n + column_index];
          magnitude_sum += std::abs(x[row_index] * matrix[row_index * n + column_index]);
        }
        CHECK_NEAR(y[column_index], expected, magnitude_sum / 256 + 1e-3);
      }
    }
  });
}

TEST(simd_tanh_sigmoid_exp_and_log_match_standard_library) {
  for_each_simd_target([] {
    const Signal x =
        concatenate_signals({scale_to_dbfs(make_random_values(35, 3), 12), {-1000, 1000}});
    Signal tanh_values = x;
    Signal sigmoid_values = x;
    Signal round_trip = x;
    simd::tanh(tanh_values);
    simd::sigmoid(sigmoid_values);
    simd::exp(round_trip);
    simd::log(round_trip);
    for (std::size_t i = 0; i < x.size(); ++i) {
      CHECK_NEAR(tanh_values[i], std::tanh(x[i]), 1e-6);
      CHECK_NEAR(sigmoid_values[i], 1 / (1 + std::exp(-1.0 * x[i])), 1e-6);
      CHECK_NEAR(round_trip[i], std::clamp(x[i], -60.0F, 60.0F), 1e-5);
    }
  });
}

TEST(power_spectrum_of_frame_pair_matches_direct_dft) {
  for_each_simd_target([] {
    const std::array frames{make_random_values(50, 4), make_random_values(50, 5)};
    PowerSpectrum spectrum(make_cosine_window(50, 0.5), 64);
    const auto& results = spectrum.compute_pair(frames[0], frames[1]);
    for (std::size_t frame_index = 0; frame_index < 2; ++frame_index) {
      const double mean = std::reduce(frames[frame_index].begin(), frames[frame_index].end()) / 50;
      for (int k = 0; k <= 32; ++k) {
        std::complex<double> sum;
        for (int n = 0; n < 50; ++n) {
          const double window = std::pow(std::sin(std::numbers::pi * n / 50), 2);
          sum += (frames[frame_index][n] - mean) *
                 std::polar(window, -2 * std::numbers::pi * n * k / 64);
        }
        CHECK_NEAR(results[frame_index].power[k], std::norm(sum), 1e-3);
      }
    }
  });
}

TEST_EACH(mono_converter_preserves_passband_sine_at_each_input_rate, sample_rates_hz.size()) {
  const Signal output =
      to_mono(make_sine(3000, 1, 1, sample_rates_hz[case_index]), {sample_rates_hz[case_index], 1});
  CHECK_NEAR(compute_max_difference(output, make_sine(3000, 1, 1)), 0, 2e-3);
}

// The padding repeats the edge samples, so a constant has no transient at either end.
TEST_EACH(mono_converter_preserves_constant_up_to_both_ends, sample_rates_hz.size()) {
  const Signal output =
      to_mono(Signal(sample_rates_hz[case_index], 0.5F), {sample_rates_hz[case_index], 1});
  CHECK_NEAR(compute_max_difference(output, Signal(rate_hz, 0.5F), 0), 0, 1e-5);
}

TEST_EACH(mono_converter_attenuates_sine_above_output_nyquist, 4) {
  const std::size_t sample_rate_hz = sample_rates_hz[4 + case_index];
  CHECK_NEAR(
      compute_max_difference(to_mono(make_sine(9300, 1, 1, sample_rate_hz), {sample_rate_hz, 1}),
                             make_silence(1)),
      0, 2e-3);
}

TEST_EACH(mono_converter_output_is_independent_of_chunk_sizes, sample_rates_hz.size()) {
  const AudioFormat format{sample_rates_hz[case_index],
                           static_cast<std::size_t>(1 + case_index % 3)};
  const Signal input = make_white_noise(1.5);
  CHECK(to_mono(input, format, {}, 1 + case_index) == to_mono(input, format));
}

TEST(mono_converter_averages_or_selects_channels_and_rejects_bad_format) {
  const Signal left = make_white_noise(1, 0.1, 1);
  const Signal right = make_white_noise(1, 0.1, 2);
  const Signal stereo = interleave_channels({left, right});
  const Signal mono = to_mono(stereo, {rate_hz, 2});
  CHECK_NEAR(compute_max_difference(mix_signals(mono, mono), mix_signals(left, right), 0), 0, 1e-6);
  CHECK(to_mono(stereo, {rate_hz, 2}, 2) == right);
  CHECK_ERROR("no channel 3: the audio has 2", to_mono(stereo, {rate_hz, 2}, 3));
  CHECK_ERROR("the sample rate is 10 Hz", to_mono(stereo, {10, 2}));
}

TEST(mono_converter_does_not_cancel_anti_phase_channels) {
  const Signal mono =
      to_mono(interleave_channels({make_sine(440, 1, 0.1), make_sine(440, 1, -0.1)}), {rate_hz, 2});
  CHECK_NEAR(compute_max_difference(mono, make_sine(440, 1, 0.1), 0), 0, 1e-6);
}

TEST(mono_converter_zeroes_non_finite_and_out_of_range_samples) {
  CHECK(to_mono({0.5, NAN, INFINITY, -1e30F, -1}, {rate_hz, 1}) == Signal{0.5, 0, 0, 0, -1});
}

TEST(noise_tracker_ignores_short_burst_and_tracks_sustained_level_step) {
  NoiseTracker tracker(64, std::chrono::milliseconds{10},
                       {std::chrono::milliseconds{150}, 0.98F, false});
  std::mt19937 rng(1);
  const auto track_noise_db = [&](int frame_count, float power) {
    std::exponential_distribution<float> periodogram(1 / power);
    Signal frame(64);
    for (int i = 0; i < frame_count; ++i) {
      std::ranges::generate(frame, [&] { return periodogram(rng); });
      tracker.update(frame);
    }
    return 10 * std::log10(simd::sum(tracker.get_noise_power()) / 64);
  };
  CHECK_NEAR(track_noise_db(200, 1), 0, 1.5);
  CHECK_NEAR(track_noise_db(30, 1000), 0, 2);
  CHECK_NEAR(track_noise_db(500, 100), 20, 2);
}
