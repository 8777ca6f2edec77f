// Follows sinusoids through successive spectra, and decides which frames belong to a tone.
#include "features/tone_tracker.hpp"

#include <utility>

#include "base/units.hpp"
#include "dsp/simd.hpp"

namespace earmark {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t to_frame_count(std::chrono::milliseconds duration) {
  return duration / ToneTracker::frame_hop;
}

// A steady burst of this length is a tone in any context.
constexpr std::size_t long_burst_frame_count = to_frame_count(800ms);
constexpr std::size_t min_note_frame_count = to_frame_count(100ms);
constexpr std::size_t max_melody_rest_frame_count = to_frame_count(600ms);
// Ringback has bursts of 0.4 to 2 s, and pauses of up to 5 s. Busy tone, dialling and time signals
// have pauses of up to 1 s.
constexpr std::size_t min_ringback_frame_count = to_frame_count(250ms);
constexpr std::size_t max_ringback_frame_count = to_frame_count(2500ms);
constexpr std::size_t max_ringback_pause_frame_count = to_frame_count(5400ms);
constexpr std::size_t max_pause_frame_count = to_frame_count(1300ms);
// This much of another sound ends a cadence. A click does not.
constexpr std::size_t max_foreground_frame_count = to_frame_count(150ms);
// The power at a tone's frequencies before its onset and after its offset: -10 dB.
constexpr float max_edge_power_ratio = 0.1F;
constexpr float same_frequency_tolerance_hz = 8;

}  // namespace

ToneTracker::ToneTracker(std::size_t bin_count) {
  recent_spectra_.fill(AlignedFloatVector(bin_count));
  burst_.spectrum_sum = ended_burst_.spectrum_sum = recent_spectra_.front();
}

void ToneTracker::skip_to(std::size_t frame_index) {
  if (frame_index <= frame_index_) return;
  frame_index_ = frame_index;
  burst_.frames = ended_burst_.frames = {};
  has_skipped_frames_ = true;
}

ToneTracker::Update ToneTracker::push_spectrum(FloatSpan spectrum) {
  // A sound that is present after skipped frames has no known onset.
  if (std::exchange(has_skipped_frames_, false)) {
    for (auto& recent_spectrum : recent_spectra_)
      std::copy_n(spectrum.data(), spectrum.size(), recent_spectrum.data());
  }
  Update update;
  const std::optional<TonePeaks> peaks = TonePeaks::find_peaks(spectrum);
  if (burst_.count_frames() > 0 && !(peaks && continues_burst(*peaks))) {
    // The frames at a burst's offset form weaker bursts, which must not replace it.
    if (!burst_.is_tone &&
        (ended_burst_.count_frames() == 0 || burst_.count_frames() > ended_burst_.count_frames() ||
         (burst_.count_frames() == ended_burst_.count_frames() &&
          burst_.peaks.power > ended_burst_.peaks.power)))
      std::swap(burst_, ended_burst_);
    burst_.frames = {};
  }
  if (ended_burst_.count_frames() > 0) check_burst_offset(spectrum, update);
  if (peaks) {
    if (burst_.count_frames() == 0) start_burst(*peaks);
    extend_burst(*peaks, spectrum, update);
  }
  if (cadence_ && update.tone_frames.end == 0)
    update_cadence(*cadence_, sum_audible_power(spectrum),
                   peaks && peaks->matches_frequencies(cadence_->peaks, 30));
  std::copy_n(spectrum.data(), spectrum.size(),
              recent_spectra_[frame_index_++ % edge_frame_count].data());
  return update;
}

// Noise perturbs both measurements in proportion to its amplitude. Standard tones get wider
// tolerances, since they may be modulated, and pass through speech codecs.
bool ToneTracker::continues_burst(const TonePeaks& peaks) const {
  const float noise_amplitude = std::sqrt(burst_.peaks.residual_power / burst_.peaks.power);
  const ToneKind kind = burst_.peaks.get_kind();
  const bool is_lenient = burst_.is_tone || kind == ToneKind::call_progress;
  const bool is_standard = kind != ToneKind::other;
  const float tolerance_hz = (is_lenient ? 5 : is_standard ? 3 : 0.5F) + 6 * noise_amplitude;
  const float tolerance_db = (is_lenient    ? 9
                              : is_standard ? 2
                                            : 0.3F) +
                             6 * std::min(noise_amplitude, 0.3F);
  return peaks.matches_frequencies(burst_.peaks, tolerance_hz) &&
         std::abs(10 * std::log10(peaks.power / burst_.peaks.power)) <= tolerance_db;
}

void ToneTracker::start_burst(const TonePeaks& peaks) {
  burst_.frames = {frame_index_, frame_index_};
  burst_.is_pure = burst_.is_tone = false;
  std::ranges::fill(burst_.spectrum_sum, 0.0F);
  std::array<float, edge_frame_count> recent_powers{};
  std::ranges::transform(recent_spectra_, recent_powers.begin(),
                         [&](FloatSpan spectrum) { return peaks.measure_power(spectrum); });
  const auto min_power = std::ranges::min_element(recent_powers);
  burst_.has_abrupt_onset = *min_power <= max_edge_power_ratio * peaks.power;
  burst_.power_before_onset = sum_audible_power(recent_spectra_[min_power - recent_powers.begin()]);
}

void ToneTracker::extend_burst(const TonePeaks& peaks, FloatSpan spectrum, Update& update) {
  ++burst_.frames.end;
  const float weight = 1 / static_cast<float>(burst_.count_frames());
  for (const auto member : {&TonePeaks::low_hz, &TonePeaks::high_hz, &TonePeaks::power,
                            &TonePeaks::residual_power, &TonePeaks::bandwidth_hz})
    burst_.peaks.*member = std::lerp(burst_.peaks.*member, peaks.*member, weight);

  if (!burst_.is_tone) {
    simd::add(spectrum, burst_.spectrum_sum);
    burst_.is_pure = burst_.count_frames() >= min_note_frame_count &&
                     burst_.peaks.is_pure(burst_.spectrum_sum, burst_.count_frames());
    if (!burst_.is_pure) return;
    burst_.is_tone = burst_.count_frames() >= get_required_frame_count(burst_, std::nullopt);
  }
  if (burst_.peaks.get_kind() == ToneKind::other) record_note(update);
  if (burst_.is_tone) report_tone(burst_, update);
}

// A beep that ends before it can be told from a decaying note is recognised by its abrupt offset.
void ToneTracker::check_burst_offset(FloatSpan spectrum, Update& update) {
  Burst& burst = ended_burst_;
  if (burst.peaks.measure_power(spectrum) <= max_edge_power_ratio * burst.peaks.power &&
      burst.count_frames() >= get_required_frame_count(burst, sum_audible_power(spectrum)) &&
      burst.peaks.is_pure(burst.spectrum_sum, burst.count_frames())) {
    report_tone(burst, update);
    burst.frames = {};
  }
  if (frame_index_ + 1 >= burst.frames.end + edge_frame_count) burst.frames = {};
}

/// `power_after_offset` is that of the whole spectrum, and is null unless the offset was abrupt.
std::size_t ToneTracker::get_required_frame_count(const Burst& burst,
                                                  std::optional<float> power_after_offset) const {
  const ToneKind kind = burst.peaks.get_kind();
  if (kind == ToneKind::other && is_in_melody(burst)) return long_burst_frame_count;
  if (cadence_ && burst.peaks.matches_frequencies(cadence_->peaks, same_frequency_tolerance_hz))
    return 1;
  if (!burst.has_abrupt_onset ||
      !has_steady_background(burst, power_after_offset.value_or(burst.power_before_onset))) {
    // The burst may directly follow speech, or start with the stream.
    const bool is_clear_signal = kind != ToneKind::other &&
                                 burst.peaks.residual_power <= burst.peaks.power * db_to_power(-8);
    return is_clear_signal ? to_frame_count(375ms) : long_burst_frame_count;
  }
  if (kind == ToneKind::dtmf) return power_after_offset ? 1 : to_frame_count(150ms);
  if (power_after_offset) return to_frame_count(kind == ToneKind::call_progress ? 175ms : 75ms);
  return to_frame_count(kind == ToneKind::other ? 400ms : 300ms);
}

// Noise that starts and ends with the sinusoids has the same source, which is then no tone
// generator. In a short burst, strong noise could also hide a voice's harmonics.
bool ToneTracker::has_steady_background(const Burst& burst, float power_after_offset) {
  const auto [min_power, max_power] = std::minmax(burst.power_before_onset, power_after_offset);
  const TonePeaks& peaks = burst.peaks;
  const ToneKind kind = peaks.get_kind();
  // A clean tone may directly follow or precede another sound.
  if (peaks.residual_power <=
      peaks.power * db_to_power(kind == ToneKind::standard_single ? -15 : -30))
    return true;
  const float max_codec_noise_power =
      peaks.power * db_to_power(kind == ToneKind::other ? -20 : -13);
  return peaks.residual_power <= std::max(2 * min_power, max_codec_noise_power) &&
         max_power <= 2 * peaks.residual_power + max_edge_power_ratio * peaks.power &&
         peaks.residual_power <= 0.1F * static_cast<float>(burst.count_frames()) * peaks.power;
}

bool ToneTracker::is_in_melody(const Burst& burst) const {
  return note_ && burst.frames.start <= note_->frames.end + max_melody_rest_frame_count &&
         (note_->is_in_melody ||
          !burst.peaks.matches_frequencies(note_->peaks, same_frequency_tolerance_hz));
}

void ToneTracker::record_note(Update& update) {
  const bool continues_melody = is_in_melody(burst_);
  if (note_ && continues_melody && !note_->is_in_melody &&
      note_->frames.end - note_->frames.start < long_burst_frame_count) {
    update.retracted_frames = note_->frames;
    cadence_.reset();
  }
  note_ = {burst_.frames, burst_.peaks,
           continues_melody && burst_.count_frames() < long_burst_frame_count};
}

void ToneTracker::report_tone(const Burst& burst, Update& update) {
  FrameRange frames = update.tone_frames = burst.frames;
  if (cadence_ && frames.start <= cadence_->tone_frames.end + edge_frame_count)
    frames = {cadence_->tone_frames.start, std::max(frames.end, cadence_->tone_frames.end)};
  // 440 Hz alone is the ringback tone of France, and a musical note too.
  const bool is_ringback = (burst.peaks.get_kind() == ToneKind::call_progress ||
                            burst.peaks.matches_frequencies({440, 440}, 4)) &&
                           frames.end - frames.start >= min_ringback_frame_count &&
                           frames.end - frames.start <= max_ringback_frame_count;
  cadence_ = {burst.peaks, frames,
              frames.end + (is_ringback ? max_ringback_pause_frame_count : max_pause_frame_count),
              burst.peaks.residual_power};
}

void ToneTracker::update_cadence(Cadence& cadence, float total_power, bool has_peaks) {
  const float max_background_power =
      std::max(4 * cadence.background_power, cadence.peaks.power * db_to_power(-30));
  if (total_power > max_background_power && !has_peaks) ++cadence.foreground_frame_count;
  if (frame_index_ >= cadence.end_frame_index ||
      cadence.foreground_frame_count > max_foreground_frame_count)
    cadence_.reset();
}

}  // namespace earmark
