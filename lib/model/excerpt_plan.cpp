// Plans the excerpts of the training recordings, so that a recording's length does not predict its
// class.
#include "model/excerpt_plan.hpp"

#include <limits>
#include <numbers>
#include <random>

#include "base/algorithms.hpp"
#include "features/pooling.hpp"
#include "model/feature_extractor.hpp"
#include "spectrum/spectrum_settings.hpp"

namespace earmark {
namespace {

/// In streams of this length, the clips near the start are too few to predict a class.
constexpr Duration max_excerpt_duration = std::chrono::minutes{2};
constexpr Duration loop_duration = std::chrono::seconds{30};
/// If the smallest class has more excerpts than this, only some are looped, for more repetitions.
constexpr std::size_t target_loop_count = 40;
/// The same for the larger classes together, which saves time.
constexpr std::size_t max_total_loop_count = 1200;

std::size_t divide_rounding_up(std::size_t dividend, std::size_t divisor) {
  return (dividend + divisor - 1) / divisor;
}

/// The distribution of the lengths of one class's recordings, weighted by their labelled time.
class LengthDistribution {
 public:
  /// Call this in ascending order of `length`. Returns the weight before this recording.
  double add_recording(Duration length, Duration labelled_duration) {
    const double previous_weight = get_total_weight();
    lengths_by_cumulative_weight_[previous_weight + to_seconds(labelled_duration)] = length;
    return previous_weight;
  }
  double get_total_weight() const {
    return lengths_by_cumulative_weight_.empty() ? 0
                                                 : lengths_by_cumulative_weight_.rbegin()->first;
  }
  Duration get_quantile(double fraction) const {
    const auto entry = lengths_by_cumulative_weight_.upper_bound(fraction * get_total_weight());
    return (entry == lengths_by_cumulative_weight_.end() ? std::prev(entry) : entry)->second;
  }

 private:
  std::map<double, Duration> lengths_by_cumulative_weight_;
};

// Audio at the quantile q of its class gets the least of all classes' lengths at q. Every class
// then has the same distribution of lengths, and no excerpt is shorter than that requires.
class ExcerptPlanner {
 public:
  ExcerptPlanner(const std::vector<RecordingExtent>& recordings, Duration clip_length,
                 bool has_state)
      : recordings_(recordings),
        clip_length_(clip_length),
        has_state_(has_state),
        ranks_(recordings.size()),
        plans_(recordings.size()) {
    auto indices = make_indices(recordings.size());
    std::ranges::stable_sort(indices, {}, [&](std::size_t i) { return recordings[i].duration; });
    for (const std::size_t i : indices) {
      for (const auto& [label, labelled_duration] : recordings[i].labelled_durations) {
        const double previous_weight =
            distributions_[label].add_recording(recordings[i].duration, labelled_duration);
        if (to_seconds(labelled_duration) > ranks_[i].weight)
          ranks_[i] = {label, previous_weight, to_seconds(labelled_duration)};
      }
    }
  }

  std::vector<ExcerptPlan> make_plans() {
    for (std::size_t i = 0; i < recordings_.size(); ++i) {
      if (ranks_[i].weight > 0) plan_recording(i);
    }
    // Repetitions of one excerpt are nearly equal, so they count for less in a classifier than
    // distinct excerpts do. So the stride is common to all classes, unless one is very large.
    std::size_t common_stride = std::numeric_limits<std::size_t>::max();
    for (const auto& [label, candidates] : loop_candidates_)
      common_stride =
          std::min(common_stride, divide_rounding_up(candidates.size(), target_loop_count));
    for (const auto& [label, candidates] : loop_candidates_) {
      const std::size_t max_loop_count =
          std::max(target_loop_count, max_total_loop_count / loop_candidates_.size());
      assign_repetitions(candidates, std::max(common_stride, divide_rounding_up(candidates.size(),
                                                                                max_loop_count)));
    }
    return std::move(plans_);
  }

 private:
  /// A recording's range in the distribution of the class that labels most of it.
  struct Rank {
    std::size_t label = 0;
    double previous_weight = 0;
    double weight = 0;
  };
  /// The index of a recording, and that of an excerpt in its plan.
  using ExcerptIndex = std::pair<std::size_t, std::size_t>;

  /// The least and the greatest of the classes' lengths, at `fraction` of the way through `rank`.
  std::pair<Duration, Duration> find_length_range(const Rank& rank, double fraction) const {
    const double quantile = (rank.previous_weight + fraction * rank.weight) /
                            distributions_.at(rank.label).get_total_weight();
    const auto [min_length, max_length] = std::ranges::minmax(transform_to<std::vector<Duration>>(
        distributions_, [&](auto& entry) { return entry.second.get_quantile(quantile); }));
    return {min_length, max_length};
  }

  bool requires_cutting(Duration length, Duration target_length) const {
    return target_length < (has_state_ ? max_excerpt_duration : clip_length_) &&
           length > std::max(clip_length_, target_length * 11 / 10);
  }

  void plan_recording(std::size_t recording_index) {
    const Rank& rank = ranks_[recording_index];
    const Duration duration = recordings_[recording_index].duration;
    ExcerptPlan& plan = plans_[recording_index];
    const auto requires_loop = [&](Duration length, Duration max_length) {
      return has_state_ && length < loop_duration && requires_cutting(max_length, length);
    };
    if (!requires_cutting(duration, find_length_range(rank, 1e-6).first)) {
      if (!requires_loop(duration, find_length_range(rank, 0.5).second)) return;
      loop_candidates_[rank.label].emplace_back(recording_index, 0);
      plan.push_back({{}, duration});
      return;
    }
    for (Duration start{}; start < duration; start += plan.back().duration) {
      const auto [min_length, max_length] =
          find_length_range(rank, 1e-6 + to_seconds(start) / to_seconds(duration));
      const Duration length = std::min({min_length, duration, max_excerpt_duration});
      if (requires_loop(length, max_length))
        loop_candidates_[rank.label].emplace_back(recording_index, plan.size());
      // The last excerpt overlaps the one before it, since a shorter remainder would be a cue.
      plan.push_back({std::min(start, duration - length), length});
    }
    // A long last excerpt may start before its predecessors.
    if (plan.size() > 1 && plan.back().start < plan[plan.size() - 2].start) {
      plan.back().start = plan[plan.size() - 2].start;
      plan.back().duration = duration - plan.back().start;
    }
  }

  /// Loops one in `stride` of the `candidates`, and uses that many of its repetitions, spread
  /// evenly over `loop_duration`.
  void assign_repetitions(const std::vector<ExcerptIndex>& candidates, std::size_t stride) {
    std::size_t pending_count = 0;
    double phase = 0;
    for (const auto& [recording_index, excerpt_index] : candidates) {
      Excerpt& excerpt = plans_[recording_index][excerpt_index];
      const auto available_count = static_cast<std::size_t>(loop_duration / excerpt.duration);
      const std::size_t used_count = std::min(stride, available_count);
      if (++pending_count < used_count) continue;
      pending_count -= used_count;
      phase = std::fmod(phase + std::numbers::phi, 1);  // A low-discrepancy sequence.
      const auto offset = static_cast<std::size_t>(phase * static_cast<double>(available_count));
      for (std::size_t i = 0; i < used_count; ++i)
        excerpt.repetition_indices.push_back(1 + (i * available_count + offset) / used_count);
    }
  }

  const std::vector<RecordingExtent>& recordings_;
  Duration clip_length_;
  bool has_state_;
  std::vector<Rank> ranks_;
  std::vector<ExcerptPlan> plans_;
  std::map<std::size_t, LengthDistribution> distributions_;           ///< by class index
  std::map<std::size_t, std::vector<ExcerptIndex>> loop_candidates_;  ///< by class index
};

}  // namespace

// Compares the last clip of a noise signal with the same clip after the signal's start is zeroed.
bool has_stream_state(const Settings& recipe, const Weights& weights) {
  const Duration clip_length = parse_settings<ClipSettings>(recipe).length;
  const std::size_t rate_hz = get_sample_rate_hz(recipe);
  const std::size_t prefix_sample_count = rate_hz;
  std::mt19937 generator(1);
  std::uniform_real_distribution<float> uniform(-0.1F, 0.1F);
  auto signal = generate_values<AlignedFloatVector>(
      prefix_sample_count + to_sample_count(clip_length + std::chrono::milliseconds{300}, rate_hz),
      [&](std::size_t /*index*/) { return uniform(generator); });
  const auto extract_last_clip = [&] {
    FeatureExtractor extractor(recipe, weights, FeatureKind::audio, FeatureKind::clips);
    RowBuffer clips(extractor.get_format(FeatureKind::clips).column_count);
    extractor.push(signal);
    clips.append(extractor.get_output(FeatureKind::clips));
    extractor.drain();
    clips.append(extractor.get_output(FeatureKind::clips));
    const FloatSpan clip = clips[clips.get_row_count() - 1];
    return AlignedFloatVector(clip.begin(), clip.end());
  };
  const AlignedFloatVector clip_after_noise = extract_last_clip();
  std::fill_n(signal.begin(), prefix_sample_count, 0.0F);
  return !std::ranges::equal(clip_after_noise, extract_last_clip(), [](float a, float b) {
    return std::abs(a - b) <= 1e-4F * (1 + std::abs(a));
  });
}

std::vector<ExcerptPlan> plan_excerpts(const std::vector<RecordingExtent>& recordings,
                                       Duration clip_length, bool has_state) {
  return ExcerptPlanner(recordings, clip_length, has_state).make_plans();
}

}  // namespace earmark
