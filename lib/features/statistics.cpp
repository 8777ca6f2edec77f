// Statistics of each feature over a clip (Chu 2008, section 6.2.4; Pohjalainen 2007, section 3.6).
#include <cmath>

#include "base/algorithms.hpp"
#include "features/pooling.hpp"

namespace earmark {
namespace {

/// Returns a column for each `input` column, omitting aggregated ones unless `include_aggregated`.
Columns make_statistic_columns(const Columns& input, const std::string& statistic_name,
                               bool include_aggregated = false) {
  Columns columns;
  for (const Column& column : input) {
    if (include_aggregated || !column.skips_higher_statistics)
      columns.push_back({column.name + '-' + statistic_name});
  }
  return columns;
}

Columns operator+(Columns first, const Columns& second) {
  append_values(first, second);
  return first;
}

/// Writes `compute_statistic(column_index)` for each `input` column that is not aggregated.
template <typename StatisticFunction>
void write_column_statistics(const Columns& input, std::span<float> out,
                             const StatisticFunction& compute_statistic) {
  auto output_iterator = out.begin();
  for (std::size_t i = 0; i < input.size(); ++i) {
    if (!input[i].skips_higher_statistics)
      *output_iterator++ = static_cast<float>(compute_statistic(i));
  }
}

float compute_gain_scale(const Column& column, float log_gain) {
  return column.gain_exponent == 0 ? 1 : std::exp(column.gain_exponent * log_gain);
}

/// Returns what `value` would be if the audio were multiplied by exp(log_gain).
float apply_gain(float value, const Column& column, float log_gain) {
  return value * compute_gain_scale(column, log_gain) + column.log_gain_slope * log_gain;
}

template <int order>
double compute_central_moment(const Clip& clip, std::size_t column_index) {
  const double sum = sum_terms(clip.get_frame_count(), [&](std::size_t n) {
    const double d = clip.get_deviation(n, column_index);
    return d * d * (order > 2 ? d : 1) * (order > 3 ? d : 1);
  });
  return sum / static_cast<double>(clip.get_frame_count());
}

/// Returns value / variance^exponent, or 0 if the variance is no more than rounding error.
double normalise_by_variance(double value, const Clip& clip, std::size_t column_index,
                             double exponent) {
  const double variance = compute_central_moment<2>(clip, column_index);
  return variance > 1e-10 * std::pow(clip.mean[column_index], 2) + 1e-30
             ? value / std::pow(variance, exponent)
             : 0;
}

std::unique_ptr<Stage> make_mean_stage(const ClipSettings& settings, const RowType& input) {
  return make_pooling_stage(settings, input, input.columns,
                            [](const Clip& clip, std::span<float> out) {
                              std::ranges::copy(get_row_features(clip.mean), out.begin());
                            });
}

/// Outputs the features of each clip's last frame, with the clip's mean energy. That frame is the
/// one that completes the clip, so only the energies are buffered.
class LastFrameStage : public Stage {
 public:
  LastFrameStage(const ClipSettings& settings, const RowType& input)
      : Stage({input.columns, settings.hop}),
        energy_stage_(make_mean_stage(settings, {{}, input.hop})),
        last_frame_(input.get_format().column_count) {}

  Duration get_latency() const override { return energy_stage_->get_latency(); }

  void push(FloatSpan frames, RowBuffer& output) override {
    if (frames.empty()) return;
    for_each_row(frames, last_frame_.size(), [&](FloatSpan frame) {
      energy_stage_->push(frame.last(1), clip_energies_);
      emit_clips(frame, output);
    });
    std::copy_n(frames.last(last_frame_.size()).data(), last_frame_.size(), last_frame_.data());
  }

  void drain(RowBuffer& output) override {
    energy_stage_->drain(clip_energies_);
    emit_clips(last_frame_, output);
  }

 private:
  void emit_clips(FloatSpan last_frame, RowBuffer& output) {
    for_each_row(clip_energies_.get_values(), 1, [&](FloatSpan energy) {
      output.append(get_row_features(last_frame));
      output.append(energy);
    });
    clip_energies_.clear();
  }

  std::unique_ptr<Stage> energy_stage_;
  RowBuffer clip_energies_;
  AlignedFloatVector last_frame_;  ///< of the last push()
};

std::unique_ptr<Stage> make_mean_variance_stage(const ClipSettings& settings,
                                                const RowType& input) {
  const Columns& input_columns = input.columns;
  return make_pooling_stage(
      settings, input,
      make_statistic_columns(input_columns, "mean", true) +
          make_statistic_columns(input_columns, "variance"),
      [input_columns](const Clip& clip, std::span<float> out) {
        const float log_gain = clip.compute_log_gain();
        for (std::size_t i = 0; i < input_columns.size(); ++i)
          out[i] = apply_gain(clip.mean[i], input_columns[i], log_gain);
        write_column_statistics(
            input_columns, out.subspan(input_columns.size()), [&](std::size_t i) {
              return compute_central_moment<2>(clip, i) *
                     std::pow(compute_gain_scale(input_columns[i], log_gain), 2);
            });
      });
}

std::unique_ptr<Stage> make_moments_stage(const ClipSettings& settings, const RowType& input) {
  const Columns& input_columns = input.columns;
  return make_pooling_stage(
      settings, input,
      make_statistic_columns(input_columns, "skewness") +
          make_statistic_columns(input_columns, "kurtosis"),
      [input_columns](const Clip& clip, std::span<float> out) {
        write_column_statistics(input_columns, out, [&](std::size_t i) {
          return normalise_by_variance(compute_central_moment<3>(clip, i), clip, i, 1.5);
        });
        write_column_statistics(input_columns, out.last(out.size() / 2), [&](std::size_t i) {
          return normalise_by_variance(compute_central_moment<4>(clip, i), clip, i, 2);
        });
      });
}

// Computed as the autocorrelation at a lag of one frame, which Pohjalainen notes is nearly equal to
// the least-squares fit of eq. 3.57.
std::unique_ptr<Stage> make_ar1_stage(const ClipSettings& settings, const RowType& input) {
  const Columns& input_columns = input.columns;
  return make_pooling_stage(
      settings, input, make_statistic_columns(input_columns, "ar1"),
      [input_columns](const Clip& clip, std::span<float> out) {
        write_column_statistics(input_columns, out, [&](std::size_t i) {
          const double sum = sum_terms(clip.get_frame_count() - 1, [&](std::size_t n) {
            return 1.0 * clip.get_deviation(n + 1, i) * clip.get_deviation(n, i);
          });
          return normalise_by_variance(sum / static_cast<double>(clip.get_frame_count()), clip, i,
                                       1);
        });
      });
}

// The frames scaled to unit RMS, and resampled to `step_count` frames by nearest neighbour.
std::unique_ptr<Stage> make_sequence_stage(const SequenceSettings& sequence,
                                           const ClipSettings& settings, const RowType& input) {
  const Columns& input_columns = input.columns;
  const std::size_t step_count = sequence.step_count;
  Columns columns;
  for (std::size_t step_index = 0; step_index < step_count; ++step_index)
    columns = std::move(columns) +
              make_statistic_columns(input_columns, fmt::format("step{}", step_index), true);
  return make_pooling_stage(
      settings, input, columns,
      [input_columns, step_count](const Clip& clip, std::span<float> out) {
        const float log_gain = clip.compute_log_gain();
        for (std::size_t i = 0; i < out.size(); ++i) {
          const std::size_t frame_index =
              (2 * (i / input_columns.size()) + 1) * clip.get_frame_count() / (2 * step_count);
          out[i] = apply_gain(clip.get_value(frame_index, i % input_columns.size()),
                              input_columns[i % input_columns.size()], log_gain);
        }
      });
}

const bool is_registered =
    register_pooling(PoolingMethod::mean, "mean", "Means", make_stage<make_mean_stage>) &&
    register_pooling(PoolingMethod::last, "last", "The last frame",
                     make_stage<LastFrameStage, ClipSettings, RowType>) &&
    register_pooling(PoolingMethod::mean_variance, "mean-variance",
                     "Means and variances of the clip at unit RMS",
                     make_stage<make_mean_variance_stage>) &&
    register_pooling(PoolingMethod::moments, "moments", "Skewness and kurtosis",
                     make_stage<make_moments_stage>) &&
    register_pooling(PoolingMethod::ar1, "ar1", "First-order autoregression coefficients",
                     make_stage<make_ar1_stage>) &&
    register_pooling(PoolingMethod::sequence, "sequence", "The frames in order, for hmm and dtw",
                     make_stage<make_sequence_stage>, describe_settings<SequenceSettings>());

}  // namespace
}  // namespace earmark
