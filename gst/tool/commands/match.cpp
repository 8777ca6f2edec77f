// `earmark match --templates PATH FILE...` finds the occurrences of templates in audio.

#include "base/algorithms.hpp"
#include "model/feature_extractor.hpp"
#include "model/named_recipes.hpp"
#include "search/matcher.hpp"
#include "segmentation/overlay.hpp"
#include "tool/input/feature_config.hpp"
#include "tool/output/label_output.hpp"
#include "tool/training/dataset.hpp"

namespace earmark::tool {
namespace {

namespace fs = std::filesystem;

/// `dynamic-range` floors the weak bands, which codecs and noise change most.
Settings get_default_features() {
  return Settings{{"deltas", 1.0}, {"dynamic-range", 40.0}}.merge_defaults(make_mfcc_recipe());
}

struct MatchOptions {
  std::string template_path;
  MatcherSettings matcher;
  LabelOutputOptions labels;

  static SettingsTable<MatchOptions> make_table() {
    using S = MatchOptions;
    return {
        {"templates", &S::template_path,
         "A recording, a directory of them, or one with a subdirectory for each class (required)"},
        &S::matcher,
        &S::labels,
    };
  }
};

/// Removes the features that depend on the gain, unless all do. The last column, the energy, stays.
RowBuffer remove_gain_dependent_columns(FloatSpan frames, const Columns& columns) {
  auto column_indices = make_indices(columns.size() + 1);
  if (std::ranges::count(columns, 0, &Column::log_gain_slope) > 0)
    std::erase_if(column_indices, [&](std::size_t i) {
      return i < columns.size() && columns[i].log_gain_slope != 0;
    });
  RowBuffer rows(column_indices.size());
  for_each_row(frames, columns.size() + 1, [&](FloatSpan frame) {
    std::ranges::transform(column_indices, rows.append_zero_rows().begin(),
                           [&](std::size_t i) { return frame[i]; });
  });
  return rows;
}

bool run_match(const Arguments& arguments) {
  const auto options = parse_settings<MatchOptions>(arguments.options);
  require_option("templates", options.template_path);
  const FeatureConfig feature_config =
      FeatureConfig::from_options(arguments.options, get_default_features(), FeatureKind::frames);
  const FeatureExtractor extractor = feature_config.make_extractor();
  const LabelOutput output(options.labels, arguments);

  std::vector<Template> templates;
  for (const fs::path& file : list_media_files(options.template_path)) {
    const fs::path relative_path = file.lexically_relative(options.template_path);
    const std::string label =
        relative_path.has_parent_path() ? *relative_path.begin() : file.stem();
    FeatureCollector frames(feature_config, 0);
    if (!feed_engine(file, frames)) return false;
    templates.push_back({label, remove_gain_dependent_columns(frames.get_rows().get_values(),
                                                              extractor.get_columns())});
  }
  if (templates.empty()) throw Error("--templates {} has no files", options.template_path);
  const Matcher matcher(options.matcher, std::move(templates),
                        extractor.get_format(FeatureKind::frames).hop);

  return read_inputs(arguments, options.labels.input, [&](InputPass& pass) {
    MatchStream stream(matcher);
    const auto engine = feature_config.make_engine(pass.get_channel_number(), [&](FloatSpan rows) {
      stream.push_frames(remove_gain_dependent_columns(rows, extractor.get_columns()).get_values());
    });
    pass.feed_engines({engine.get()});
    const Duration duration = engine->get_end_time();
    output.write_segments(pass.get_input(), pass.get_track_channel(),
                          overlay_segments({{{}, duration, unmatched_label, 1}}, unmatched_label,
                                           stream.finish_matches()),
                          duration);
  });
}

const bool is_registered = register_subcommand({
    .name = "match",
    .summary = "Find a word or a jingle, or read a string of words",
    .positional_name = "FILE...",
    .positional_help = media_input_help,
    .get_options =
        [] {
          return describe_settings<MatchOptions>() +
                 FeatureConfig::describe_options(get_default_features(), FeatureKind::frames);
        },
    .run = run_match,
});

}  // namespace
}  // namespace earmark::tool
