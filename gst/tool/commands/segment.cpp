// `earmark segment FILE...` divides audio at the changes of talker or of sound.
#include "engine/segmenter_engine.hpp"
#include "tool/output/label_streaming.hpp"

namespace earmark::tool {
namespace {

struct SegmentOptions {
  LabelOutputOptions labels;
  SegmenterSettings segmenter;

  static SettingsTable<SegmentOptions> make_table() {
    using S = SegmentOptions;
    return {&S::labels, SettingsField<S>(&S::segmenter).omit_parameter("channel")};
  }
};

bool run_segment(const Arguments& arguments) {
  const auto [labels, segmenter] = parse_settings<SegmentOptions>(arguments.options);
  const SharedModel model = segmenter.model.empty() ? nullptr : load_model(segmenter.model);
  return write_labels(make_engine_factory<SegmenterEngine>(model, segmenter), arguments, labels);
}

const bool is_registered = register_subcommand({
    .name = "segment",
    .summary = "Find where the talker or the kind of sound changes",
    .positional_name = "FILE...",
    .positional_help = media_input_help,
    .get_options = describe_options<SegmentOptions>,
    .run = run_segment,
});

}  // namespace
}  // namespace earmark::tool
