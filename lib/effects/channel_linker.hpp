// Finds the channels that hold the same scene, so that noise reduction can give them equal gains.
#pragma once

#include <complex>
#include <span>
#include <vector>

#include "base/row_buffer.hpp"
#include "base/units.hpp"
#include "dsp/noise_tracker.hpp"

namespace earmark {

/// The state of one channel after a frame.
struct ChannelSnr {
  NoiseTracker noise_tracker;
  AlignedFloatVector prior_snr;  ///< the tracker's, until ChannelLinker replaces it
  bool is_silent = true;
};

/// Two channels are linked in an octave band if their noise there is coherent, or if it has a
/// similar level and the sounds above the noise are coherent. Coherence is the constancy of each
/// bin's phase difference, so it does not depend on a source's direction or level.
class ChannelLinker {
 public:
  /// The bins of a transform of `fft_size` must be about 31 Hz wide.
  ChannelLinker(std::size_t channel_count, std::size_t fft_size, Duration hop);

  /// Call this for each frame. Replaces the `prior_snr` of linked channels with their total speech
  /// power over their total noise power. Row i of `spectra` is the FFT of channel 2i plus j times
  /// channel 2i + 1.
  void link_channels(const RowBuffer& spectra, std::span<ChannelSnr> channels);

 private:
  /// Running means of one bin's phase difference over selected frames.
  struct PhaseStatistics {
    std::complex<float> phasor = {};
    float weight = 0;

    void add_frame(std::complex<float> frame_phasor, bool is_selected, float rate);
  };

  struct CoherenceSum;

  struct Band {
    std::size_t first_bin;
    std::size_t end_bin;
    /// The band's range in probe_bins_.
    std::size_t first_probe;
    std::size_t end_probe;
    /// For each channel, the lowest channel to which a chain of links leads.
    std::vector<std::size_t> group_indices;
  };

  struct BandLink {
    float noise_difference_db = 0;
    bool has_similar_noise = true;
    bool has_coherent_noise = false;
  };

  struct ChannelPair {
    std::size_t first_channel;
    std::size_t second_channel;
    /// These two have an item for each of probe_bins_.
    std::vector<PhaseStatistics> foreground;
    std::vector<PhaseStatistics> background;
    std::vector<BandLink> band_links;
    bool has_coherent_foreground = true;
  };

  /// One channel's values at one of probe_bins_.
  struct Probe {
    std::complex<float> phasor;
    float posterior_snr;
    float noise_db;
  };

  void read_probes(const RowBuffer& spectra, std::size_t channel,
                   const NoiseTracker& noise_tracker);
  void update_pair(ChannelPair& pair);
  void update_groups(std::span<const ChannelSnr> channels);
  void pool_snr(const Band& band, std::size_t group_index, std::span<ChannelSnr> channels);

  std::size_t hops_per_update_;
  std::size_t frame_count_ = 0;
  std::vector<std::size_t> probe_bins_;  ///< the bins at which channels are compared
  std::vector<Band> bands_;
  std::vector<ChannelPair> pairs_;
  std::vector<std::vector<Probe>> probes_;  ///< for each channel
  AlignedFloatVector speech_power_;
  AlignedFloatVector noise_power_;
};

}  // namespace earmark
