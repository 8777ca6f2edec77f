// `earmark features FILE...` writes the features of each frame or clip.
#include "base/algorithms.hpp"
#include "formats/feature_file.hpp"
#include "model/named_recipes.hpp"
#include "tool/input/feature_config.hpp"
#include "tool/input/inputs.hpp"
#include "tool/output/console.hpp"
#include "tool/output/output_file.hpp"

namespace earmark::tool {
namespace {

struct FeaturesOptions {
  FeatureFileFormat format = FeatureFileFormat::csv;
  std::optional<std::string> output_directory;
  OutputOptions output;
  InputOptions input;

  static SettingsTable<FeaturesOptions> make_table() {
    using S = FeaturesOptions;
    return {
        {&S::format, get_feature_format_parameter()},
        {"output-dir", &S::output_directory, "Write a file for each input into this directory"},
        &S::output,
        &S::input,
    };
  }
};

ParameterSpecs get_options() {
  ParameterSpecs options = describe_settings<FeaturesOptions>() +
                           FeatureConfig::describe_options(make_mfcc_recipe(), FeatureKind::clips);
  std::ranges::find(options, "pooling", &ParameterSpec::name)->help +=
      ".\nRows are frames unless this, --recipe or a clip's setting is given";
  return options;
}

/// Writes rows incrementally to `path`, or as CSV to standard output if `path` is empty.
class FeatureWriter {
 public:
  FeatureWriter(const std::filesystem::path& path, const OutputPolicy& policy,
                const Columns& columns, RowFormat format)
      : is_npy_(path.extension() == ".npy"), format_(format) {
    if (!path.empty()) file_.emplace(path, policy);
    if (!is_npy_)
      header_ = format_csv_header(transform_to<std::vector<std::string>>(columns, &Column::name));
    write_npy_header();
  }

  void write_rows(FloatSpan rows) {
    if (rows.empty()) return;
    row_count_ += rows.size() / format_.column_count;
    const std::string text =
        std::exchange(header_, "") +
        (is_npy_ ? std::string(reinterpret_cast<const char*>(rows.data()), rows.size_bytes())
                 : format_csv_rows(rows, format_, next_row_time_));
    file_ ? file_->append_bytes(text) : console::print_result(text);
  }

  void finish_file() {
    write_npy_header();
    if (file_) file_->commit_file();
  }

 private:
  void write_npy_header() {
    if (file_ && is_npy_)
      file_->write_bytes_at(0, format_npy_header(row_count_, format_.column_count));
  }

  bool is_npy_;
  RowFormat format_;
  std::optional<OutputFile> file_;
  std::string header_;
  std::size_t row_count_ = 0;
  Duration next_row_time_{};
};

bool run_features(const Arguments& arguments) {
  const auto options = parse_settings<FeaturesOptions>(arguments.options);
  const bool is_npy = options.format == FeatureFileFormat::npy;
  if (!options.output_directory && (is_npy || options.input.has_multiple_passes(arguments)))
    throw Error("standard output takes only one recording, with --format csv: give --output-dir");
  const bool uses_pooling =
      find_named_recipe(arguments.options) ||
      arguments.has_any_option(get_stage_parameters(FeatureKind::frames, FeatureKind::clips));
  const FeatureConfig feature_config =
      FeatureConfig::from_options(arguments.options, make_mfcc_recipe(),
                                  uses_pooling ? FeatureKind::clips : FeatureKind::frames);
  const FeatureExtractor extractor = feature_config.make_extractor();
  const OutputPolicy policy(options.output, arguments);
  return read_inputs(arguments, options.input, [&](InputPass& pass) {
    const auto path =
        options.output_directory
            ? std::filesystem::path(*options.output_directory) /
                  (pass.get_output_stem() + (is_npy ? ".features.npy" : ".features.csv"))
            : "";
    FeatureWriter writer(path, policy, extractor.get_columns(),
                         extractor.get_format(feature_config.kind));
    pass.feed_engines({feature_config
                           .make_engine(pass.get_channel_number(),
                                        [&](FloatSpan rows) { writer.write_rows(rows); })
                           .get()});
    writer.finish_file();
  });
}

const bool is_registered = register_subcommand({
    .name = "features",
    .summary = "Write features of each frame or clip, as CSV or for NumPy",
    .positional_name = "FILE...",
    .positional_help = media_input_help,
    .get_options = get_options,
    .run = run_features,
});

}  // namespace
}  // namespace earmark::tool
