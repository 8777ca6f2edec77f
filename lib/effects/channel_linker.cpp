// Finds the channels that hold the same scene, so that noise reduction can give them equal gains.
#include "effects/channel_linker.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>

namespace earmark {
namespace {

/// Half of the analysis window: more frequent frames would add little information.
constexpr std::chrono::milliseconds update_interval{16};
constexpr std::size_t first_band_bin_count = 8;
constexpr std::size_t max_band_probe_count = 32;
/// Channels that are further apart are linked only through others, so that the cost stays linear.
constexpr std::size_t max_channel_distance = 7;

// The weights of the latest update in the running means, for time constants of 2 s and 0.5 s.
constexpr float phase_rate = 0.008F;
constexpr float level_rate = 0.032F;

// A bin is foreground if either channel's a posteriori SNR is above the first, and background if
// both are below the second.
constexpr float min_foreground_snr = 8;
constexpr float max_background_snr = 2;

/// The two thresholds of a decision. Between them, the previous decision stays.
struct Hysteresis {
  float low;
  float high;

  bool is_high(float value, bool was_high) const { return value > (was_high ? low : high); }
};

constexpr Hysteresis foreground_coherence_thresholds{0.05F, 0.1F};
constexpr Hysteresis background_coherence_thresholds{0.3F, 0.5F};
constexpr Hysteresis noise_difference_thresholds_db{5, 8};

// With less evidence than this sum of squared weights, a decision on coherence stays.
constexpr float min_foreground_evidence = 0.3F;
constexpr float min_background_evidence = 0.05F;

}  // namespace

/// The squared phase coherence of several bins, from 0 to 1.
struct ChannelLinker::CoherenceSum {
  float squared_phasor_sum = 0;
  float squared_weight_sum = 0;

  explicit CoherenceSum(std::span<const PhaseStatistics> bins) {
    for (const auto& [phasor, weight] : bins) {
      // The subtracted term is about the value for random phases.
      squared_phasor_sum += std::norm(phasor) - phase_rate * weight;
      squared_weight_sum += weight * weight;
    }
  }

  bool is_coherent(Hysteresis thresholds, float min_evidence, bool was_coherent) const {
    if (squared_weight_sum < min_evidence) return was_coherent;
    return thresholds.is_high(squared_phasor_sum / squared_weight_sum, was_coherent);
  }
};

void ChannelLinker::PhaseStatistics::add_frame(std::complex<float> frame_phasor, bool is_selected,
                                               float rate) {
  // The offset keeps the means out of the denormal range, in which arithmetic is slow.
  constexpr float offset = 1e-12F;
  const float frame_weight = is_selected ? 1 : 0;
  phasor += rate * (frame_weight * frame_phasor + std::complex(offset, offset) - phasor);
  weight += rate * (frame_weight + offset - weight);
}

ChannelLinker::ChannelLinker(std::size_t channel_count, std::size_t fft_size, Duration hop)
    : hops_per_update_(std::max<std::size_t>((update_interval + hop / 2) / hop, 1)),
      speech_power_(fft_size / 2 + 1),
      noise_power_(speech_power_) {
  const std::size_t last_bin = fft_size / 2;
  for (std::size_t first_bin = 0; first_bin <= last_bin; first_bin = bands_.back().end_bin) {
    std::size_t end_bin = std::max(2 * first_bin, first_band_bin_count);
    // The last band takes a remainder of less than half an octave.
    if (3 * end_bin > 2 * last_bin) end_bin = last_bin + 1;
    const std::size_t first_probe = probe_bins_.size();
    const std::size_t stride =
        std::max<std::size_t>((end_bin - first_bin) / max_band_probe_count, 1);
    // The first and the last bin are real, and have no phase.
    for (std::size_t k = std::max<std::size_t>(first_bin, 1); k < std::min(end_bin, last_bin);
         k += stride)
      probe_bins_.push_back(k);
    bands_.push_back({first_bin, end_bin, first_probe, probe_bins_.size(),
                      std::vector<std::size_t>(channel_count)});
  }
  probes_.assign(channel_count, std::vector<Probe>(probe_bins_.size()));
  const std::vector<PhaseStatistics> statistics(probe_bins_.size());
  for (std::size_t second_channel = 1; second_channel < channel_count; ++second_channel) {
    for (std::size_t first_channel =
             second_channel - std::min(second_channel, max_channel_distance);
         first_channel < second_channel; ++first_channel)
      pairs_.push_back({first_channel, second_channel, statistics, statistics,
                        std::vector<BandLink>(bands_.size())});
  }
}

void ChannelLinker::link_channels(const RowBuffer& spectra, std::span<ChannelSnr> channels) {
  if (pairs_.empty()) return;
  if (frame_count_++ % hops_per_update_ == 0) {
    for (std::size_t channel = 0; channel < channels.size(); ++channel) {
      if (!channels[channel].is_silent)
        read_probes(spectra, channel, channels[channel].noise_tracker);
    }
    for (ChannelPair& pair : pairs_) {
      if (!channels[pair.first_channel].is_silent && !channels[pair.second_channel].is_silent)
        update_pair(pair);
    }
    update_groups(channels);
  }
  for (const Band& band : bands_) {
    for (std::size_t group_index = 0; group_index + 1 < channels.size(); ++group_index) {
      if (std::ranges::count(band.group_indices, group_index) > 1)
        pool_snr(band, group_index, channels);
    }
  }
}

void ChannelLinker::read_probes(const RowBuffer& spectra, std::size_t channel,
                                const NoiseTracker& noise_tracker) {
  const FloatSpan spectrum = spectra[channel / 2];
  const float mirror_sign = channel % 2 == 0 ? 1 : -1;
  for (std::size_t probe_index = 0; const std::size_t k : probe_bins_) {
    const std::size_t mirror_offset = spectrum.size() - 2 * k;
    // This is the channel's bin times a constant, which does not affect the coherence.
    const std::complex value(spectrum[2 * k] + mirror_sign * spectrum[mirror_offset],
                             spectrum[2 * k + 1] - mirror_sign * spectrum[mirror_offset + 1]);
    probes_[channel][probe_index++] = {value / std::sqrt(std::norm(value) + 1e-30F),
                                       noise_tracker.get_posterior_snr()[k],
                                       10 * std::log10(noise_tracker.get_noise_power()[k])};
  }
}

void ChannelLinker::update_pair(ChannelPair& pair) {
  for (std::size_t band_index = 0; const Band& band : bands_) {
    float difference_sum_db = 0;
    for (std::size_t i = band.first_probe; i < band.end_probe; ++i) {
      const Probe& first = probes_[pair.first_channel][i];
      const Probe& second = probes_[pair.second_channel][i];
      const std::complex phasor = first.phasor * std::conj(second.phasor);
      const float max_snr = std::max(first.posterior_snr, second.posterior_snr);
      pair.foreground[i].add_frame(phasor, max_snr > min_foreground_snr, phase_rate);
      pair.background[i].add_frame(phasor, max_snr < max_background_snr, phase_rate);
      difference_sum_db += first.noise_db - second.noise_db;
    }
    const std::size_t probe_count = band.end_probe - band.first_probe;
    auto& [noise_difference_db, has_similar_noise, has_coherent_noise] =
        pair.band_links[band_index++];
    noise_difference_db +=
        level_rate * (difference_sum_db / static_cast<float>(probe_count) - noise_difference_db);
    has_similar_noise =
        !noise_difference_thresholds_db.is_high(std::abs(noise_difference_db), !has_similar_noise);
    has_coherent_noise =
        CoherenceSum(std::span(pair.background).subspan(band.first_probe, probe_count))
            .is_coherent(background_coherence_thresholds, min_background_evidence,
                         has_coherent_noise);
  }
  pair.has_coherent_foreground =
      CoherenceSum(pair.foreground)
          .is_coherent(foreground_coherence_thresholds, min_foreground_evidence,
                       pair.has_coherent_foreground);
}

void ChannelLinker::update_groups(std::span<const ChannelSnr> channels) {
  for (std::size_t band_index = 0; band_index < bands_.size(); ++band_index) {
    std::vector<std::size_t>& group_indices = bands_[band_index].group_indices;
    std::iota(group_indices.begin(), group_indices.end(), 0);
    for (const ChannelPair& pair : pairs_) {
      const BandLink& link = pair.band_links[band_index];
      const bool is_linked =
          !channels[pair.first_channel].is_silent && !channels[pair.second_channel].is_silent &&
          (link.has_coherent_noise || (link.has_similar_noise && pair.has_coherent_foreground));
      const auto [lower_index, higher_index] =
          std::minmax({group_indices[pair.first_channel], group_indices[pair.second_channel]});
      if (is_linked && lower_index != higher_index)
        std::ranges::replace(group_indices, higher_index, lower_index);
    }
  }
}

void ChannelLinker::pool_snr(const Band& band, std::size_t group_index,
                             std::span<ChannelSnr> channels) {
  const auto for_each_member = [&](const auto& callback) {
    for (std::size_t channel = group_index; channel < channels.size(); ++channel) {
      if (band.group_indices[channel] == group_index) callback(channels[channel]);
    }
  };
  for (std::size_t k = band.first_bin; k < band.end_bin; ++k)
    speech_power_[k] = noise_power_[k] = 0;
  for_each_member([&](const ChannelSnr& member) {
    const FloatSpan noise_power = member.noise_tracker.get_noise_power();
    for (std::size_t k = band.first_bin; k < band.end_bin; ++k) {
      speech_power_[k] += member.prior_snr[k] * noise_power[k];
      noise_power_[k] += noise_power[k];
    }
  });
  for_each_member([&](ChannelSnr& member) {
    for (std::size_t k = band.first_bin; k < band.end_bin; ++k)
      member.prior_snr[k] = speech_power_[k] / noise_power_[k];
  });
}

}  // namespace earmark
