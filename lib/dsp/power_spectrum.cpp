// Window functions and the short-time power spectrum.
#include "dsp/power_spectrum.hpp"

#include <cmath>
#include <numbers>

#include "base/algorithms.hpp"
#include "dsp/simd.hpp"

namespace earmark {

AlignedFloatVector make_cosine_window(std::size_t length, double alpha) {
  return generate_values<AlignedFloatVector>(length, [&](std::size_t n) {
    const double phase = static_cast<double>(n) / static_cast<double>(length);
    return static_cast<float>(alpha - (1 - alpha) * std::cos(2 * std::numbers::pi * phase));
  });
}

PowerSpectrum::PowerSpectrum(AlignedFloatVector window, std::size_t fft_size)
    : window_(std::move(window)), fft_(fft_size) {
  for (auto& result : results_) result.power.resize(fft_size / 2 + 1);
}

const std::array<PowerSpectrum::Result, 2>& PowerSpectrum::compute_pair(FloatSpan first_frame,
                                                                        FloatSpan second_frame) {
  auto& [a, b] = results_;
  a.mean = simd::sum(first_frame) / static_cast<float>(first_frame.size());
  b.mean = simd::sum(second_frame) / static_cast<float>(second_frame.size());
  simd::pack_windowed(first_frame, a.mean, second_frame, b.mean, window_, fft_.get_input());
  simd::unpack_power(fft_.execute(), a.power, b.power);
  return results_;
}

}  // namespace earmark
