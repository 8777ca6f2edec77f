// Poolings that measure how energy and zero-crossing rate vary over a clip (Pohjalainen 2007,
// sections 3.6 and 3.7).
#include <complex>
#include <numbers>

#include "base/algorithms.hpp"
#include "dsp/simd.hpp"
#include "features/pooling.hpp"

namespace earmark {
namespace {

/// The fraction of frames for which `predicate(value, clip_mean)` is true. These are eq. 3.58 and
/// 3.59, without their misprinted factor of 1/2.
template <typename Predicate>
PoolingFunction make_frame_fraction_pooling(std::size_t column_index, Predicate predicate) {
  return [=](const Clip& clip, std::span<float> out) {
    for (std::size_t n = 0; n < clip.get_frame_count(); ++n)
      out[0] += predicate(clip.get_value(n, column_index), clip.mean[column_index]) ? 1 : 0;
    out[0] /= static_cast<float>(clip.get_frame_count());
  };
}

std::unique_ptr<Stage> make_hzcrr_stage(const ClipSettings& settings, const RowType& input) {
  const auto zcr_column = std::ranges::find(input.columns, "zcr", &Column::name);
  if (zcr_column == input.columns.end()) throw Error("pooling=hzcrr requires zcr in features");
  return make_pooling_stage(
      settings, input, {{"hzcrr"}},
      make_frame_fraction_pooling(zcr_column - input.columns.begin(),
                                  [](float x, float mean) { return x > 1.5F * mean; }));
}

std::unique_ptr<Stage> make_lster_stage(const ClipSettings& settings, const RowType& input) {
  return make_pooling_stage(
      settings, input, {{"lster"}},
      make_frame_fraction_pooling(input.columns.size(),
                                  [](float x, float mean) { return x < 0.5F * mean; }));
}

/// Returns each frame's RMS divided by the clip's RMS.
AlignedFloatVector compute_envelope(const Clip& clip) {
  return generate_values<AlignedFloatVector>(clip.get_frame_count(), [&](std::size_t n) {
    return std::sqrt(clip.get_value(n, clip.get_energy_column_index()) /
                     (get_row_energy(clip.mean) + 1e-20F));
  });
}

void remove_mean(AlignedFloatVector& x) {
  const float mean = simd::sum(x) / static_cast<float>(x.size());
  for (float& value : x) value -= mean;
}

// The power of the envelope from 3 to 5 Hz, which is the syllable rate of speech.
std::unique_ptr<Stage> make_modulation_stage(const ClipSettings& settings, const RowType& input) {
  return make_pooling_stage(
      settings, input, {{"modulation-4Hz"}},
      [hop_seconds = to_seconds(input.hop)](const Clip& clip, std::span<float> out) {
        AlignedFloatVector envelope = compute_envelope(clip);
        remove_mean(envelope);
        const auto frame_count = static_cast<double>(clip.get_frame_count());
        const double clip_seconds = frame_count * hop_seconds;
        for (auto bin_index = std::lround(std::ceil(2.999 * clip_seconds));
             bin_index <= std::lround(std::floor(5.001 * clip_seconds)); ++bin_index) {
          const std::complex<double> twiddle_factor =
              std::polar(1.0, 2 * std::numbers::pi * static_cast<double>(bin_index) / frame_count);
          std::complex<double> sum;
          for (const float value : envelope) sum = sum * twiddle_factor + 1.0 * value;
          out[0] += static_cast<float>(2 * std::norm(sum / frame_count));
        }
      });
}

// The maximum normalised autocorrelation of the onset strength, from 40 to 200 beats per minute.
std::unique_ptr<Stage> make_beat_stage(const ClipSettings& settings, const RowType& input) {
  const std::size_t min_lag = duration_to_hops_ceil(std::chrono::milliseconds{300}, input.hop);
  return make_pooling_stage(
      settings, input, {{"beat"}}, [=](const Clip& clip, std::span<float> out) {
        const AlignedFloatVector envelope = compute_envelope(clip);
        AlignedFloatVector onset_strength(envelope.size());
        for (std::size_t n = 3; n < onset_strength.size(); ++n)
          onset_strength[n] = std::max(envelope[n] - envelope[n - 3], 0.0F);
        remove_mean(onset_strength);
        for (std::size_t lag = min_lag; lag <= std::min(5 * min_lag, onset_strength.size() / 2);
             ++lag) {
          const FloatSpan leading_samples =
              FloatSpan(onset_strength).first(onset_strength.size() - lag);
          const FloatSpan lagged_samples = FloatSpan(onset_strength).subspan(lag);
          out[0] = std::max(out[0], 2 * simd::dot(leading_samples, lagged_samples) /
                                        (simd::dot(leading_samples, leading_samples) +
                                         simd::dot(lagged_samples, lagged_samples) + 1e-3F));
        }
      });
}

const bool is_registered =
    register_pooling(PoolingMethod::hzcrr, "hzcrr",
                     "Fraction of frames with a high zero-crossing rate",
                     make_stage<make_hzcrr_stage>) &&
    register_pooling(PoolingMethod::lster, "lster", "Fraction of frames with a low energy",
                     make_stage<make_lster_stage>) &&
    register_pooling(PoolingMethod::modulation, "modulation", "Modulation energy near 4 Hz",
                     make_stage<make_modulation_stage>) &&
    register_pooling(PoolingMethod::beat, "beat",
                     "Strength of the beat, from 0 to 1; give it clips of 3 s or more",
                     make_stage<make_beat_stage>);

}  // namespace
}  // namespace earmark
