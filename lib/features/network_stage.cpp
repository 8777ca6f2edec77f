// The stage that runs any network on the features of NetworkInput.
#include "features/network_stage.hpp"

#include <algorithm>
#include <functional>
#include <optional>
#include <set>

#include "base/algorithms.hpp"

namespace earmark {
namespace {

std::set<FrameFeature>& get_network_features() {
  static std::set<FrameFeature> features;
  return features;
}

constexpr const char* summaries_only_key = "summaries-only";
constexpr const char* head_only_key = "head-only";

/// See enable_summaries_only(). This is not a parameter of the method, so users cannot set it.
struct NetworkSettings {
  std::optional<Duration> summary_batch_duration = {};

  static SettingsTable<NetworkSettings> make_table() {
    using namespace std::chrono_literals;
    return {{summaries_only_key,
             &NetworkSettings::summary_batch_duration,
             {1ns, 1h},
             /*help=*/"",
             /*displayed_default=*/{}}};
  }
};

class NetworkStage : public Stage {
 public:
  NetworkStage(const NetworkFeature& feature, const NetworkSettings& settings, const RowType& input,
               const Weights& weights)
      : input_format_(input.get_format()),
        batch_step_count_(duration_to_hops_ceil(
            settings.summary_batch_duration.value_or(2 * input.hop), 2 * input.hop)),
        network_(feature.layers, weights, feature.input_count),
        pending_steps_(feature.input_count),
        first_frames_(input_format_.column_count) {
    for (const std::string& layer_name : feature.summary_layer_names) {
      outputs_.push_back(&network_.request_output(layer_name));
      summary_stride_ = std::max<std::size_t>(summary_stride_, outputs_.back()->stride);
    }
    summary_layer_count_ = outputs_.size();
    output_type_ = {make_numbered_columns(
                        {.name = feature.summary_column_prefix, .skips_higher_statistics = true},
                        sum_values(outputs_, &LayerOutput::column_count)),
                    2 * input.hop};
    if (feature.head_layer_name.empty()) return;
    // A layer that is not requested is not evaluated, and its output is 0.
    outputs_.push_back(settings.summary_batch_duration
                           ? &network_.get_output(feature.head_layer_name)
                           : &network_.request_output(feature.head_layer_name));
    if (outputs_.back()->column_count != feature.head_columns.size())
      throw Error("network layer {} has {} outputs, expected {}", feature.head_layer_name,
                  outputs_.back()->column_count, feature.head_columns.size());
    append_values(output_type_.columns, feature.head_columns);
  }

  Duration get_latency() const override { return input_format_.hop; }

  void push(FloatSpan frames, RowBuffer& output) override {
    FloatSpan pending_frame = pending_frame_;
    for_each_row(frames, input_format_.column_count, [&](FloatSpan frame) {
      if (!pending_frame.empty()) enqueue_step(pending_frame, frame);
      pending_frame = pending_frame.empty() ? frame : FloatSpan{};
    });
    if (!frames.empty()) pending_frame_.assign(pending_frame.begin(), pending_frame.end());
    process_steps(pending_energies_.get_row_count() / batch_step_count_ * batch_step_count_,
                  output);
  }

  void drain(RowBuffer& output) override {
    if (!pending_frame_.empty()) enqueue_step(pending_frame_, pending_frame_);
    process_steps(pending_energies_.get_row_count(), output);
    if (step_count_ > 0 && step_count_ < summary_stride_ && !output.is_empty())
      write_looped_summary(output.get_row(output.get_row_count() - 1));
  }

 private:
  /// A stream that ends before its first summary is looped until that is complete, and
  /// `last_row` gets it.
  void write_looped_summary(std::span<float> last_row) {
    for (std::size_t i = 0; step_count_ < summary_stride_; i += 2) {
      pending_steps_.append(
          extract_step_features(first_frames_[i % first_frames_.get_row_count()],
                                first_frames_[(i + 1) % first_frames_.get_row_count()]));
    }
    network_.forward(pending_steps_.get_values());
    float* next_column = last_row.data();
    for (const LayerOutput* layer_output : std::span(outputs_).first(summary_layer_count_))
      next_column = copy_values(layer_output->get_latest_row(pending_steps_.get_row_count() - 1),
                                next_column);
  }

  FloatSpan extract_step_features(FloatSpan first_frame, FloatSpan second_frame) {
    ++step_count_;
    return network_input_.extract_features(first_frame, second_frame)
        .first(pending_steps_.get_column_count());
  }

  void enqueue_step(FloatSpan first_frame, FloatSpan second_frame) {
    if (step_count_ < summary_stride_) {
      first_frames_.append(first_frame);
      first_frames_.append(second_frame);
    }
    pending_steps_.append(extract_step_features(first_frame, second_frame));
    pending_energies_.append_zero_rows()[0] =
        (get_row_energy(first_frame) + get_row_energy(second_frame)) / 2;
  }

  void process_steps(std::size_t step_count, RowBuffer& output) {
    if (step_count == 0) return;
    network_.forward(
        pending_steps_.get_values().first(step_count * pending_steps_.get_column_count()));
    for (std::size_t step_index = 0; step_index < step_count; ++step_index) {
      for (const LayerOutput* layer_output : outputs_)
        output.append(layer_output->get_latest_row(step_index));
      output.append(pending_energies_[step_index]);
    }
    pending_steps_.remove_first_rows(step_count);
    pending_energies_.remove_first_rows(step_count);
  }

  RowFormat input_format_;
  std::size_t batch_step_count_;
  NetworkInput network_input_;
  Network network_;
  std::vector<const LayerOutput*> outputs_;  ///< those of the summary layers, then the head's
  std::size_t summary_layer_count_ = 0;
  std::size_t summary_stride_ = 1;  ///< the number of steps until the first complete summary
  std::size_t step_count_ = 0;

  AlignedFloatVector pending_frame_;  ///< the first frame of an incomplete pair, or empty
  RowBuffer pending_steps_;
  RowBuffer pending_energies_;
  RowBuffer first_frames_;  ///< those of the first `summary_stride_` steps
};

}  // namespace

std::unique_ptr<Stage> make_network_stage(NetworkFeature feature, const Settings& recipe,
                                          const RowType& input, const Weights& weights) {
  const Settings required_settings = NetworkInput::get_spectrum_settings();
  for (const ParameterSpec& parameter : describe_settings<SpectrumSettings>()) {
    const std::string& name = parameter.name;
    if (recipe.get_value(name) == required_settings.get_value(name)) continue;
    throw Error("the features have {0}={1}, but the network needs {0}={2}", name,
                to_string(recipe.get_value(name)), to_string(required_settings.get_value(name)));
  }
  if (recipe.has_key(head_only_key)) feature.summary_layer_names.clear();
  return std::make_unique<NetworkStage>(feature, parse_settings<NetworkSettings>(recipe), input,
                                        weights);
}

bool register_network_factory(FrameFeature feature, const char* name, const char* help,
                              StageFactory factory) {
  get_network_features().insert(feature);
  return register_frame_feature(feature, name, help, factory);
}

bool uses_network(const Settings& recipe) {
  return std::ranges::any_of(get_network_features(),
                             std::bind_front(uses_frame_feature, std::cref(recipe)));
}

Settings enable_head_only(Settings recipe) {
  recipe.set_value(head_only_key, 1.0);
  return recipe;
}

Settings enable_summaries_only(Settings recipe, Duration batch_duration) {
  recipe.set_value(summaries_only_key, to_seconds(batch_duration));
  return recipe;
}

}  // namespace earmark
