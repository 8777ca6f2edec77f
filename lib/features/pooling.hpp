// Pooling of frame features into one feature vector for each clip.
#pragma once

#include <cmath>
#include <functional>
#include <optional>

#include "base/stage_factory.hpp"

namespace earmark {

enum class PoolingMethod {
  ar1 = 0,
  beat = 1,
  hzcrr = 2,
  lster = 3,
  mean = 4,
  mean_variance = 5,
  modulation = 6,
  moments = 7,
  sequence = 8,
  last = 9,
};

/// The settings that all poolings share.
struct ClipSettings {
  Duration length = std::chrono::seconds{1};
  Duration hop = std::chrono::seconds{1};
  std::string selected_columns = "all";  ///< column names, separated by commas

  static SettingsTable<ClipSettings> make_table();

  bool selects_all_columns() const { return selected_columns == ClipSettings{}.selected_columns; }
};

/// The time from one clip of `recipe` to the next.
inline Duration get_clip_hop(const Settings& recipe) {
  return parse_settings<ClipSettings>(recipe).hop;
}

/// The settings of pooling=sequence.
struct SequenceSettings {
  std::size_t step_count = 50;

  static SettingsTable<SequenceSettings> make_table();
};

/// The number of frames in each clip, if `recipe` has pooling=sequence alone and selects all of its
/// columns. Otherwise null.
std::optional<std::size_t> find_sequence_step_count(const Settings& recipe);

/// A recipe's `pooling` lists one or more of these methods.
StageRegistry& get_pooling_registry();

/// Adds a method to the registry. The result is for initialising a static variable.
bool register_pooling(PoolingMethod method, const char* name, const char* help,
                      StageFactory factory, const ParameterSpecs& parameters = {});

/// Runs the recipe's poolings in parallel, and keeps the columns that its `select` names.
std::unique_ptr<Stage> make_clip_stage(const Settings& recipe, const RowType& frames,
                                       const Weights& weights);

/// The frames of one clip, and their mean. The last column of both is the energy.
struct Clip {
  FloatSpan frames;
  FloatSpan mean;

  std::size_t get_frame_count() const { return frames.size() / mean.size(); }
  std::size_t get_energy_column_index() const { return mean.size() - 1; }
  float get_value(std::size_t frame_index, std::size_t column_index) const {
    return frames[frame_index * mean.size() + column_index];
  }
  float get_deviation(std::size_t frame_index, std::size_t column_index) const {
    return get_value(frame_index, column_index) - mean[column_index];
  }
  /// The natural logarithm of the gain that scales the clip to unit RMS (Chu 2008, eq. 5.2).
  float compute_log_gain() const { return -std::log(get_row_energy(mean) + 1e-15F) / 2; }
};

/// Computes one clip's `features`, which are initially 0.
using PoolingFunction = std::function<void(const Clip& clip, std::span<float> features)>;

/// Returns a stage that calls `pool_frames` with each clip. A clip is centred on its hop, but is
/// shifted to lie within the stream, so it is shorter than `settings.length` only if the stream is.
std::unique_ptr<Stage> make_pooling_stage(const ClipSettings& settings, const RowType& input,
                                          Columns columns, PoolingFunction pool_frames);

}  // namespace earmark
