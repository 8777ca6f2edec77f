// `earmark label FILE...` labels the segments of audio with a model's classes.
#include "engine/classifier_engine.hpp"
#include "segmentation/overlay.hpp"
#include "tool/input/within_options.hpp"
#include "tool/output/label_rows.hpp"
#include "tool/output/label_streaming.hpp"

namespace earmark::tool {
namespace {

struct LabelOptions {
  LabelOutputOptions labels;
  ClassifierSettings classifier;
  ScoreOptions scores;
  WithinOptions within;

  static SettingsTable<LabelOptions> make_table() {
    using S = LabelOptions;
    return {
        &S::labels,
        SettingsField<S>(&S::classifier).omit_parameter("channel").omit_parameter("voice-activity"),
        &S::scores, &S::within};
  }
};

/// Merges neighbours with equal labels, which occur if the two models have a class in common.
std::vector<Segment> merge_adjacent_segments(const std::vector<Segment>& segments) {
  std::vector<Segment> result;
  for (const Segment& segment : segments) {
    if (result.empty() || result.back().label != segment.label) {
      result.push_back(segment);
      continue;
    }
    Segment& previous = result.back();
    previous.confidence = std::lerp(
        previous.confidence, segment.confidence,
        to_seconds(segment.end - segment.start) / to_seconds(segment.end - previous.start));
    previous.end = segment.end;
  }
  return result;
}

bool run_label(const Arguments& arguments) {
  const auto options = parse_settings<LabelOptions>(arguments.options);
  const auto make_engine = make_engine_factory<ClassifierEngine>(
      load_model(options.classifier.model), options.classifier);
  const auto within_label = options.within.find_label();
  if (!within_label) return write_labels(make_engine, arguments, options.labels, options.scores);

  arguments.reject_options(describe_settings<ScoreOptions>(), "cannot be used with --within");
  if (!arguments.has_any_option({make_model_parameter("")}))
    throw Error("--within requires --model");
  check_engine_settings(make_engine);
  const LabelOutput output(options.labels, arguments);
  return read_inputs(arguments, options.labels.input, [&, &label = *within_label](InputPass& pass) {
    ClassifierEngine outer_engine(load_model("default"), {.channel = pass.get_channel_number()});
    const auto inner_engine = make_engine(pass.get_channel_number());
    pass.feed_engines({&outer_engine, inner_engine.get()});
    output.write_segments(
        pass.get_input(), pass.get_track_channel(),
        merge_adjacent_segments(
            overlay_segments(pull_label_rows(outer_engine), label, pull_label_rows(*inner_engine))),
        outer_engine.get_end_time());
  });
}

const bool is_registered = register_subcommand({
    .name = "label",
    .summary = "Tell where the speech, music, noise and silence are",
    .positional_name = "FILE...",
    .positional_help = media_input_help,
    .get_options = describe_options<LabelOptions>,
    .run = run_label,
});

}  // namespace
}  // namespace earmark::tool
