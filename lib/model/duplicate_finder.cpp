// Finds recordings that are copies of one another, even if rescaled, re-encoded or trimmed.
#include "model/duplicate_finder.hpp"

#include <bit>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>

#include "base/algorithms.hpp"
#include "dsp/simd.hpp"

namespace earmark {
namespace {

using Frame = RecordingFingerprint::Frame;
using Frames = std::span<const Frame>;

constexpr std::size_t frame_length = 1024;
constexpr std::size_t frame_hop = 128;
constexpr std::size_t difference_lag = 4;  // In frames.
constexpr std::size_t band_count = 33;

/// FFT bins from 250 Hz to 3.4 kHz in equal ratios. Telephones and codecs preserve that range.
const std::vector<std::size_t>& get_band_edges() {
  static const auto edges =
      generate_values<std::vector<std::size_t>>(band_count + 1, [](std::size_t i) {
        return std::lround(32 * std::pow(13.6, static_cast<double>(i) / band_count));
      });
  return edges;
}

/// The bit error rate of two aligned ranges, over the bits that are reliable in either.
struct BitErrors {
  BitErrors(Frames first, Frames second) {
    for (std::size_t i = 0; i < std::min(first.size(), second.size()); ++i) {
      const std::uint32_t mask = first[i].reliability_mask | second[i].reliability_mask;
      bit_count += std::popcount(mask);
      error_count += std::popcount((first[i].bits ^ second[i].bits) & mask);
    }
  }

  /// Unrelated audio has a rate of 0.5, whose variance is larger if there are few bits. A copy at
  /// 8 kbit/s has about 0.25, which is significant only over seconds of audio. Inexact anchors
  /// propose so many alignments that they always need that much.
  bool is_match(bool has_exact_anchor) const {
    if (bit_count < 100) return false;
    const double deviation = 1 / std::sqrt(bit_count);
    const double error_rate = error_count / bit_count;
    return (has_exact_anchor && error_rate < std::min(0.2, 0.3 - 3.5 * deviation)) ||
           error_rate < std::min(0.29, 0.38 - 8 * deviation);
  }

  double bit_count = 0;
  double error_count = 0;
};

class DuplicateFinder {
 public:
  explicit DuplicateFinder(const std::vector<RecordingFingerprint>& fingerprints)
      : fingerprints_(fingerprints), parents_(make_indices(fingerprints.size())) {}

  std::vector<std::size_t> find_groups() {
    std::map<std::uint64_t, std::size_t> indices_by_hash;
    std::vector<std::size_t> distinct_indices;
    for (std::size_t i = 0; i < fingerprints_.size(); ++i) {
      if (fingerprints_[i].sample_hash == 0) continue;
      parents_[i] = indices_by_hash.try_emplace(fingerprints_[i].sample_hash, i).first->second;
      if (parents_[i] == i) distinct_indices.push_back(i);
    }
    for (const std::size_t i : distinct_indices) add_anchors(i);
    for (const std::size_t i : distinct_indices) merge_matches(i);
    return generate_values<std::vector<std::size_t>>(parents_.size(),
                                                     [&](std::size_t i) { return find_root(i); });
  }

 private:
  /// A frame that proposes an alignment to every frame with the same key.
  struct Anchor {
    std::size_t fingerprint_index;
    std::size_t frame_index;
    std::uint32_t bits;
  };

  static constexpr std::size_t max_anchor_count = 128;  // For each fingerprint.
  static constexpr std::size_t max_anchors_per_key = 64;
  static constexpr int max_anchor_error_count = 5;  // Of the 16 bits that are not in the key.
  static constexpr std::uint32_t exact_anchor_mask = 0xffffffU;  // The bits that must be equal.
  /// Bounds the time for periodic sounds, which match locally at many offsets.
  static constexpr std::size_t max_alignments_per_pair = 16;
  static constexpr std::size_t local_frame_count = 32;

  /// The 16 lowest bands survive a lossy codec far more often than all 32.
  static std::uint32_t get_key(const Frame& frame) { return frame.bits & 0xffffU; }
  static bool is_informative(const Frame& frame) {
    return std::popcount(frame.reliability_mask) >= 6;
  }

  std::size_t find_root(std::size_t index) {
    while (parents_[index] != index) index = parents_[index] = parents_[parents_[index]];
    return index;
  }

  void add_anchors(std::size_t index) {
    const Frames frames = fingerprints_[index].frames;
    auto frame_indices = make_indices(frames.size());
    std::erase_if(frame_indices, [&](std::size_t i) { return !is_informative(frames[i]); });
    const std::size_t anchor_count = std::min(frame_indices.size(), max_anchor_count);
    for (std::size_t i = 0; i < anchor_count; ++i) {
      const std::size_t frame_index = frame_indices[i * frame_indices.size() / anchor_count];
      std::vector<Anchor>& anchors = anchors_[get_key(frames[frame_index])];
      if (anchors.size() < max_anchors_per_key)
        anchors.push_back({index, frame_index, frames[frame_index].bits});
    }
  }

  void merge_matches(std::size_t index) {
    const Frames frames = fingerprints_[index].frames;
    // By fingerprint index, and by whether the anchor is exact.
    std::map<std::pair<std::size_t, bool>, std::set<std::ptrdiff_t>> tested_offsets;
    for (std::size_t frame_index = 0; frame_index < frames.size(); ++frame_index) {
      const auto entry = anchors_.find(get_key(frames[frame_index]));
      if (entry == anchors_.end() || !is_informative(frames[frame_index])) continue;
      for (const auto [other_index, other_frame_index, other_bits] : entry->second) {
        const std::uint32_t error_bits = frames[frame_index].bits ^ other_bits;
        if (std::popcount(error_bits) > max_anchor_error_count) continue;
        const bool is_exact = (error_bits & exact_anchor_mask) == 0;
        const std::size_t root = find_root(index);
        const std::size_t other_root = find_root(other_index);
        if (root == other_root) continue;
        const Frames other_frames = fingerprints_[other_index].frames;
        const std::size_t lead_count = std::min(frame_index, other_frame_index);
        const Frames first = frames.subspan(frame_index - lead_count);
        const Frames second = other_frames.subspan(other_frame_index - lead_count);
        const std::size_t overlap_count = std::min(first.size(), second.size());
        if (2 * overlap_count < std::min(frames.size(), other_frames.size())) continue;
        const std::size_t local_count = std::min(overlap_count, local_frame_count);
        const std::size_t local_start = std::min(lead_count, overlap_count - local_count);
        const BitErrors local_errors(first.subspan(local_start, local_count),
                                     second.subspan(local_start));
        if (local_errors.error_count > 0.3 * local_errors.bit_count) continue;
        auto& offsets = tested_offsets[{other_index, is_exact}];
        if (offsets.size() < max_alignments_per_pair &&
            offsets.insert(std::ssize(first) - std::ssize(second)).second &&
            BitErrors(first, second).is_match(is_exact))
          parents_[std::max(root, other_root)] = std::min(root, other_root);
      }
    }
  }

  const std::vector<RecordingFingerprint>& fingerprints_;
  std::vector<std::size_t> parents_;  ///< a disjoint-set forest
  std::unordered_map<std::uint32_t, std::vector<Anchor>> anchors_;
};

}  // namespace

// The zeros centre the first frame on the start, so that a short sound's onset is included.
FingerprintExtractor::FingerprintExtractor()
    : power_spectrum_(make_cosine_window(frame_length, 0.5), frame_length),
      log_powers_(band_count) {
  samples_.append_zero_rows(frame_length / 2);
}

void FingerprintExtractor::push(FloatSpan samples) {
  constexpr std::uint64_t fnv_prime = 0x100000001b3;
  for (const float sample : samples) {
    fingerprint_.sample_hash =
        (fingerprint_.sample_hash ^ std::bit_cast<std::uint32_t>(sample)) * fnv_prime;
  }
  samples_.append(samples);
  extract_frames();
}

RecordingFingerprint FingerprintExtractor::finish_fingerprint() {
  samples_.append_zero_rows(frame_length / 2);
  extract_frames();
  return std::move(fingerprint_);
}

void FingerprintExtractor::extract_frames() {
  FloatSpan samples = samples_.get_values();
  for (; samples.size() >= frame_length + frame_hop; samples = samples.subspan(2 * frame_hop)) {
    for (const auto& spectrum : power_spectrum_.compute_pair(
             samples.first(frame_length), samples.subspan(frame_hop, frame_length)))
      add_spectrum(spectrum.power);
  }
  samples_.remove_first_rows(samples_.get_row_count() - samples.size());
}

void FingerprintExtractor::add_spectrum(FloatSpan power) {
  constexpr float min_reliable_difference = 0.3F;  // 1.3 dB.
  const auto& edges = get_band_edges();
  const std::span<float> current = log_powers_.append_zero_rows();
  // The floor masks codec noise. Its constant part is over the dither of 16-bit audio.
  const float floor_power = 1e-4F * simd::sum(power) + 1e-5F;
  for (std::size_t i = 0; i < band_count; ++i)
    current[i] = floor_power + simd::sum(power.subspan(edges[i], edges[i + 1] - edges[i]));
  simd::log(current);
  if (log_powers_.get_row_count() <= difference_lag) return;
  const FloatSpan previous = log_powers_[0];
  Frame& frame = fingerprint_.frames.emplace_back();
  for (std::size_t i = 0; i + 1 < band_count; ++i) {
    const float difference = (current[i] - previous[i]) - (current[i + 1] - previous[i + 1]);
    frame.bits |= difference > 0 ? 1U << i : 0;
    frame.reliability_mask |= std::abs(difference) > min_reliable_difference ? 1U << i : 0;
  }
  log_powers_.remove_first_rows(1);
}

std::vector<std::size_t> find_duplicate_groups(
    const std::vector<RecordingFingerprint>& fingerprints) {
  return DuplicateFinder(fingerprints).find_groups();
}

}  // namespace earmark
