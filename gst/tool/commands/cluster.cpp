// `earmark cluster FILE...` groups the clips or segments of all its inputs, and labels each group.
#include <ranges>

#include "engine/classifier_engine.hpp"
#include "features/pooling.hpp"
#include "ml/gaussian.hpp"
#include "model/named_recipes.hpp"
#include "segmentation/change_detector.hpp"
#include "segmentation/overlay.hpp"
#include "segmentation/sequence_clustering.hpp"
#include "spectrum/spectrum_settings.hpp"
#include "tool/input/feature_config.hpp"
#include "tool/input/within_options.hpp"
#include "tool/output/console.hpp"
#include "tool/output/label_output.hpp"
#include "tool/output/label_rows.hpp"

namespace earmark::tool {
namespace {

Settings get_default_features() {
  return Settings{{"coefficients", 20.0}}.merge_defaults(make_mfcc_recipe());
}

enum class ClusterUnit { clip = 0, segment = 1 };

struct ClusterOptions {
  ClusteringSettings clustering;
  ClusterUnit unit = ClusterUnit::clip;
  WithinOptions within;
  std::optional<double> silence_floor_db;
  LabelOutputOptions labels;

  static SettingsTable<ClusterOptions> make_table() {
    using S = ClusterOptions;
    return {
        &S::clustering,
        {"unit",
         &S::unit,
         "What is grouped",
         {{ClusterUnit::clip, "clip", "Each second, or other --clip-hop"},
          {ClusterUnit::segment, "segment", "Each segment between changes"}}},
        &S::within,
        {&S::silence_floor_db, make_silence_floor_parameter()},
        &S::labels,
    };
  }
};

/// The units of one pass, which are kept until all inputs have been read.
struct ClusterInput {
  Input input;
  TrackChannel track_channel;
  Duration duration;
  /// With --within, the default model's segments. Otherwise one segment of silence.
  std::vector<Segment> outer_segments;
  std::vector<Segment> unit_segments;  ///< one for each row of `vectors`
  RowBuffer vectors;
};

std::vector<ChangeDetector::Change> detect_changes(const RowBuffer& frames) {
  ChangeDetector detector({}, {frames.get_column_count(), get_frame_hop(make_mfcc_recipe())});
  std::vector<ChangeDetector::Change> changes;
  detector.push(frames.get_values(), changes);
  detector.drain(changes);
  return changes;
}

/// Groups the clips that are above the silence floor and within `label` into `unit_segments`, and
/// returns each unit's mean vector. Units end at `changes`, or at every clip if that is null.
RowBuffer collect_units(ClusterInput& cluster_input, const std::string& label,
                        const RowBuffer& clips, Duration hop, float silence_floor_power,
                        const std::vector<ChangeDetector::Change>* changes) {
  std::vector<Moments> unit_moments;
  auto outer_segment = cluster_input.outer_segments.begin();
  std::ptrdiff_t previous_segment_index = -1;
  for (std::size_t clip_index = 0; clip_index < clips.get_row_count(); ++clip_index) {
    const Duration clip_midpoint = hops_to_duration(clip_index, hop) + hop / 2;
    while (outer_segment->end <= clip_midpoint &&
           outer_segment + 1 != cluster_input.outer_segments.end())
      ++outer_segment;
    if (outer_segment->label != label) continue;
    if (get_row_energy(clips[clip_index]) < silence_floor_power) continue;
    const auto segment_index =
        changes != nullptr
            ? std::ranges::upper_bound(*changes, clip_midpoint, {}, &ChangeDetector::Change::time) -
                  changes->begin()
            : static_cast<std::ptrdiff_t>(clip_index);
    if (std::exchange(previous_segment_index, segment_index) != segment_index ||
        cluster_input.unit_segments.back().end != hops_to_duration(clip_index, hop)) {
      cluster_input.unit_segments.push_back({hops_to_duration(clip_index, hop), {}, "", 1});
      unit_moments.emplace_back(clips.get_column_count() - 1, CovarianceType::diagonal);
    }
    cluster_input.unit_segments.back().end = hops_to_duration(clip_index + 1, hop);
    unit_moments.back().accumulate(get_row_features(clips[clip_index]));
  }
  RowBuffer vectors(clips.get_column_count() - 1);
  for (const Moments& moments : unit_moments) vectors.append(moments.compute_mean());
  return vectors;
}

/// Merges neighbours with equal labels, and extends each by up to `max_extension` into the gaps.
std::vector<Segment> merge_adjacent_units(const std::vector<Segment>& unit_segments,
                                          Duration max_extension) {
  std::vector<Segment> segments;
  for (Segment unit : unit_segments) {
    const Duration last_end = segments.empty() ? Duration{} : segments.back().end;
    if (!segments.empty() && segments.back().label == unit.label &&
        unit.start - last_end <= 2 * max_extension) {
      segments.back().end = unit.end;
    } else {
      if (!segments.empty())
        segments.back().end += std::min(max_extension, (unit.start - last_end) / 2);
      unit.start -=
          std::min(max_extension, segments.empty() ? unit.start : (unit.start - last_end) / 2);
      segments.push_back(unit);
    }
  }
  if (!segments.empty()) segments.back().end += max_extension;
  return segments;
}

/// `label` is that of the outer segments within which the units lie.
ClusterInput read_cluster_input(InputPass& pass, const ClusterOptions& options,
                                const FeatureConfig& feature_config, const std::string& label) {
  const SmoothingSettings smoothing{.silence_floor_db = options.silence_floor_db};
  const ClassifierSettings settings{.channel = pass.get_channel_number(), .labeller = {smoothing}};
  FeatureCollector clips(feature_config, settings.channel);
  std::vector<Engine*> engines{&clips};

  std::optional<ClassifierEngine> classifier;
  if (options.within.class_name)
    engines.push_back(&classifier.emplace(load_model("default"), settings));
  FeatureCollector frames(
      {ChangeDetector::make_feature_recipe(16000), Weights{}, FeatureKind::frames},
      settings.channel);
  const bool is_per_segment = options.unit == ClusterUnit::segment;
  if (is_per_segment) engines.push_back(&frames);
  pass.feed_engines(engines);

  const Duration duration = clips.get_end_time();
  ClusterInput cluster_input{pass.get_input(),
                             pass.get_track_channel(),
                             duration,
                             classifier ? pull_label_rows(*classifier) : std::vector<Segment>{},
                             {},
                             RowBuffer{}};
  if (cluster_input.outer_segments.empty())
    cluster_input.outer_segments = {{{}, duration, silence_label, 1}};
  const auto changes =
      is_per_segment ? detect_changes(frames.get_rows()) : std::vector<ChangeDetector::Change>{};
  cluster_input.vectors =
      collect_units(cluster_input, label, clips.get_rows(), get_clip_hop(feature_config.recipe),
                    db_to_power(smoothing.resolve_defaults({}).silence_floor_db),
                    is_per_segment ? &changes : nullptr);
  return cluster_input;
}

bool run_cluster(const Arguments& arguments) {
  const auto options = parse_settings<ClusterOptions>(arguments.options);
  if (options.clustering.initialiser &&
      options.clustering.method == ClusteringMethod::agglomerative)
    throw Error("--start does not apply to --method agglomerative");
  const bool has_within_label = options.within.class_name.has_value();
  const std::string label = options.within.find_label().value_or(silence_label);
  const FeatureConfig feature_config =
      FeatureConfig::from_options(arguments.options, get_default_features(), FeatureKind::clips);
  const LabelOutput output(options.labels, arguments);

  std::vector<std::vector<ClusterInput>> cluster_inputs(arguments.positional_arguments.size());
  bool success = read_inputs(arguments, options.labels.input, [&](InputPass& pass) {
    cluster_inputs[pass.get_input().argument_index].push_back(
        read_cluster_input(pass, options, feature_config, label));
  });
  std::vector<RowBuffer> sequences;
  for (ClusterInput& cluster_input : std::views::join(cluster_inputs)) {
    if (!cluster_input.vectors.is_empty()) sequences.push_back(std::move(cluster_input.vectors));
  }

  const ClusterAssignment clusters = cluster_sequences(sequences, options.clustering);
  const Duration max_extension =
      has_within_label ? get_clip_hop(feature_config.recipe) : Duration{};
  for (auto next_cluster = clusters.begin();
       ClusterInput & cluster_input : std::views::join(cluster_inputs)) {
    for (Segment& unit : cluster_input.unit_segments)
      unit.label = fmt::format("{}-{}", has_within_label ? label : "cluster", *next_cluster++ + 1);
    try {
      output.write_segments(
          cluster_input.input, cluster_input.track_channel,
          overlay_segments(cluster_input.outer_segments, label,
                           merge_adjacent_units(cluster_input.unit_segments, max_extension)),
          cluster_input.duration);
    } catch (const Error& error) {
      console::print_error(fmt::format("{}: {}", cluster_input.input.name, error.what()));
      success = false;
    }
  }
  return success;
}

const bool is_registered = register_subcommand({
    .name = "cluster",
    .summary = "Group the sounds of unlabelled audio, or its talkers",
    .positional_name = "FILE...",
    .positional_help = media_input_help,
    .get_options =
        [] {
          return describe_settings<ClusterOptions>() +
                 FeatureConfig::describe_options(get_default_features(), FeatureKind::clips);
        },
    .run = run_cluster,
});

}  // namespace
}  // namespace earmark::tool
