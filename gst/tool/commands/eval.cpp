// `earmark eval --model MODEL DATA...` scores a model on labelled recordings.
#include "spectrum/denoising.hpp"
#include "tool/output/console.hpp"
#include "tool/training/dataset_extractor.hpp"
#include "tool/training/evaluation_report.hpp"

namespace earmark::tool {
namespace {

enum class ReportFormat { text = 0, json = 1 };

struct EvalOptions {
  std::string model = "default";
  ReportFormat format = ReportFormat::text;
  std::optional<std::string> plot_directory;
  OutputOptions output;
  std::optional<DenoiseMethod> denoise;
  ExtractionOptions extraction;
  LabellerSettings labeller;

  static SettingsTable<EvalOptions> make_table() {
    using S = EvalOptions;
    return {
        {&S::model, make_model_parameter("default")},
        {"format",
         &S::format,
         "The format of the scores",
         {{ReportFormat::text, "text", "Plain text"},
          {ReportFormat::json, "json", "A JSON array, with an object for each --snr"}}},
        {"plots", &S::plot_directory, "Write confusion.svg and snr.svg into this directory"},
        &S::output,
        {&S::denoise, make_automatic(get_denoise_parameter(), model_default)},
        &S::extraction,
        &S::labeller,
    };
  }
};

bool run_eval(const Arguments& arguments) {
  const auto options = parse_settings<EvalOptions>(arguments.options);
  const auto model = load_model(options.model);
  const Dataset dataset(arguments.positional_arguments, options.extraction.dataset);
  const DatasetExtractor extractor(
      options.extraction,
      enable_tone_columns(apply_denoise_setting(model->get_recipe(), options.denoise),
                          options.labeller.detail),
      model->get_weights());
  Evaluation evaluation(model, options.labeller, extractor.get_snrs());
  // Throws for an unknown class before any audio is read.
  for (const auto& label : dataset.classes) evaluation.get_label_index(label);

  const bool success = extractor.extract_features(
      dataset, std::vector<ExcerptPlan>(dataset.recordings.size()),
      [&](std::size_t recording_index, const std::vector<ExcerptClips>& excerpts) {
        evaluation.add_recording(dataset.recordings[recording_index],
                                 excerpts.front().clips_by_snr);
      });
  const SnrResult& first_result = evaluation.get_results().front();
  if (first_result.segment_confusion.get_total() ==
      static_cast<double>(first_result.silent_segment_count))
    throw Error("the data has no labelled clip above --silence-floor");
  console::print_result(options.format == ReportFormat::json ? format_json_report(evaluation)
                                                             : format_text_report(evaluation));
  if (options.plot_directory)
    write_plots(evaluation, *options.plot_directory,
                add_dataset_inputs({options.output, arguments}, dataset, options.extraction));
  return success;
}

const bool is_registered = register_subcommand({
    .name = "eval",
    .summary = "Score a model on labelled audio",
    .positional_name = "DATA...",
    .positional_help = Dataset::positional_help,
    .get_options = describe_options<EvalOptions>,
    .run = run_eval,
});

}  // namespace
}  // namespace earmark::tool
