// `earmark train DATA... --output MODEL` trains a model on labelled recordings.
#include "engine/model_loader.hpp"
#include "features/pooling.hpp"
#include "model/named_recipes.hpp"
#include "model/trainer.hpp"
#include "tool/output/console.hpp"
#include "tool/output/output_file.hpp"
#include "tool/subcommand.hpp"
#include "tool/training/dataset_extractor.hpp"
#include "tool/training/dataset_survey.hpp"
#include "tool/training/evaluation_report.hpp"
#include "tool/training/event_training.hpp"
#include "tool/training/segment_levels.hpp"

namespace earmark::tool {
namespace {

// Cross-validation holds out chunks of this length if a class has only one recording.
constexpr std::chrono::seconds chunk_duration{10};

struct TrainOptions {
  std::string output_path;
  OutputOptions output;
  bool trains_events = false;
  bool keeps_builtin_classes = false;
  std::string recipe_name = "auto";  ///< make_requested_recipe() reads it with the recipe's keys
  ExtractionOptions extraction;

  static SettingsTable<TrainOptions> make_table() {
    using S = TrainOptions;
    return {
        {"output", &S::output_path, "The model file to write (required)"},
        &S::output,
        {"events", &S::trains_events,
         "Learn sound events for `earmark events`, from five examples of each.\n"
         "It needs no examples of other sounds, and takes no recipe"},
        {"keep-builtin", &S::keeps_builtin_classes,
         "With --events, the model has the built-in sound events too"},
        {&S::recipe_name,
         make_recipe_name_parameter(
             {"auto", "network-mfcc, unless --spectrum or --features leave out the network"})},
        &S::extraction,
    };
  }
};

/// Completes `requested_settings` with the default features for the chosen classifier.
Settings make_requested_recipe(Settings requested_settings) {
  Settings default_settings = find_named_recipe({{"recipe", "network-mfcc"}}).value_or(Settings{});
  if (get_classifier_registry().find_method(requested_settings).factory.requires_sequences) {
    requested_settings = requested_settings.merge_defaults({{"pooling", "sequence"}});
    default_settings = Settings{{"deltas", 1.0}}.merge_defaults(make_mfcc_recipe());
  }
  return resolve_feature_settings(requested_settings, default_settings)
      .merge_defaults(requested_settings);
}

ParameterSpecs get_options() {
  ParameterSpecs options =
      describe_settings<TrainOptions>() +
      override_defaults(get_recipe_parameters(), resolve_recipe(make_requested_recipe({})));
  for (ParameterSpec& option : options) {
    if (option.name == "c" || option.name == "neighbours" || option.name == "gamma")
      option.automatic_default = "found by cross-validation";
    if (option.name == "recipe")
      option.help +=
          ".\nThe defaults below change with it, --spectrum, --features and --classifier";
  }
  return options;
}

/// For each class, how many clips the trainer kept, and how many were under the silence floor.
struct ClipCounts {
  std::vector<std::size_t> kept_counts;
  std::vector<std::size_t> silent_counts;
};

/// Adds one recording's clips. Its copies have the same `group_index`, and so share its fold.
void add_clips(Trainer& trainer, const Dataset& dataset, const Recording& recording,
               std::size_t group_index, const std::vector<ExcerptClips>& excerpts,
               ClipCounts& counts) {
  const Duration hop = get_clip_hop(trainer.get_recipe());
  SegmentLevels levels(SmoothingSettings{}.resolve_defaults(trainer.get_recipe()).silence_floor_db);
  for (const ExcerptClips& excerpt : excerpts) {
    for (const RowBuffer& clips : excerpt.clips_by_snr) {
      for (std::size_t clip_index = 0; clip_index < clips.get_row_count(); ++clip_index) {
        const auto [start, end] = excerpt.get_clip_range(clip_index, hop);
        const Segment* segment = recording.find_reference_segment(start, end);
        if (segment == nullptr) continue;
        const std::size_t label_index = find_label_index(dataset.classes, segment->label);
        const auto chunk_start =
            segment->start + (start - segment->start) / chunk_duration * chunk_duration;
        const float energy = get_row_energy(clips[clip_index]);
        levels.add_clip(*segment, energy);
        if (levels.is_under_floor(*segment, energy)) ++counts.silent_counts[label_index];
        if (trainer.add_clip(clips[clip_index], {label_index, group_index,
                                                 static_cast<std::size_t>(chunk_start.count()),
                                                 excerpt.is_repetition}))
          ++counts.kept_counts[label_index];
      }
    }
  }
  levels.print_warning(recording, "not used");
}

void print_dataset_report(const Dataset& dataset, const DatasetSurvey& survey,
                          const std::vector<ExcerptPlan>& plans, const ClipCounts& counts) {
  for (std::size_t i = 0; i < dataset.classes.size(); ++i) {
    console::print_result(fmt::format(
        "{:7} clips of {}{}\n", counts.kept_counts[i], dataset.classes[i],
        counts.silent_counts[i] == 0
            ? ""
            : fmt::format(", without {} under the silence floor", counts.silent_counts[i])));
  }
  std::size_t copy_count = 0;
  std::size_t cut_count = 0;
  for (std::size_t i = 0; i < plans.size(); ++i) {
    copy_count += survey.group_indices[i] != i ? 1 : 0;
    cut_count += plans[i].size() > 1 ? 1 : 0;
  }
  if (copy_count > 0) {
    console::print_result(fmt::format("Copies, each held out with its original: {} of {} files.\n",
                                      copy_count, plans.size()));
  }
  if (cut_count > 0) {
    console::print_result(
        fmt::format("Cut to the lengths of the shortest class's files: {} of {} files.\n",
                    cut_count, plans.size()));
  }
}

void print_training_report(const Trainer::TrainingResult& result) {
  const auto& classes = result.model.get_classes();
  console::print_result(fmt::format("Learnt from {} clips.\n\n", result.used_clip_count));
  if (!result.validation)
    return console::print_result(
        "Cross-validation needs at least 2 recordings of each class. Copies of a recording count "
        "as one.\n");
  const auto& [confusion, splits_files] = *result.validation;
  console::print_result(
      fmt::format("Expect {:.1f}% right, from clips of {}.\n{}",
                  100 * (1 - confusion.compute_balanced_error_rate()),
                  splits_files ? "held-out stretches.\nThis is optimistic: some class is "
                                 "in one file only, or its copies, so files could not be held out"
                               : "held-out files",
                  format_confusion_table(confusion, classes)));
}

bool is_model_file(const std::filesystem::path& path) {
  try {
    ModelFile::from_file(path);
    return true;
  } catch (const Error&) {
    return false;
  }
}

OutputFile open_model_file(const TrainOptions& options, const Arguments& arguments,
                           const Dataset& dataset) {
  return {options.output_path,
          add_dataset_inputs({options.output, arguments}, dataset, options.extraction),
          {"an Earmark model", is_model_file}};
}

bool train_events(const TrainOptions& options, const Arguments& arguments) {
  ParameterSpecs class_options = get_recipe_parameters();
  for (const char* name : {"recipe", "snr", "noise", "seed"})
    class_options.emplace_back().name = name;
  arguments.reject_options(class_options, "cannot be used with --events");
  const Dataset dataset(arguments.positional_arguments, options.extraction.dataset,
                        ResultTier::events);
  OutputFile model_file = open_model_file(options, arguments, dataset);
  return train_event_model(dataset, TrackSelection(options.extraction.input.tracks),
                           options.keeps_builtin_classes, model_file);
}

bool run_train(const Arguments& arguments) {
  const auto options = parse_settings<TrainOptions>(arguments.options);
  require_option("output", options.output_path);
  if (options.trains_events) return train_events(options, arguments);
  if (options.keeps_builtin_classes) throw Error("--keep-builtin requires --events");
  const Dataset dataset(arguments.positional_arguments, options.extraction.dataset);
  if (dataset.classes.size() < 2) {
    const Recording& first_recording = dataset.recordings.front();
    throw Error(
        "{}: {} is the only class, and a model needs two: add examples of what is not {}, or give "
        "--events",
        first_recording.label_file.empty() ? arguments.positional_arguments.front()
                                           : first_recording.label_file.string(),
        dataset.classes[0], dataset.classes[0]);
  }
  const Weights network_weights = load_model("default")->get_weights();
  Trainer trainer(make_requested_recipe(arguments.options), dataset.classes, network_weights);
  OutputFile model_file = open_model_file(options, arguments, dataset);

  const DatasetExtractor extractor(options.extraction, trainer.get_recipe(), network_weights);
  const DatasetSurvey survey = survey_dataset(dataset, extractor.get_selection());
  print_conflicting_duplicates(dataset, survey);
  const auto plans =
      plan_excerpts(survey.extents, parse_settings<ClipSettings>(trainer.get_recipe()).length,
                    has_stream_state(trainer.get_recipe(), network_weights));
  std::vector<std::vector<ExcerptClips>> clips(dataset.recordings.size());
  const auto store_clips = [&](std::size_t recording_index, std::vector<ExcerptClips> excerpts) {
    std::ranges::move(excerpts, std::back_inserter(clips[recording_index]));
  };
  const TrainingLimits& limits = trainer.get_limits();
  bool success = false;
  try {
    success = extractor.extract_features(dataset, plans, store_clips, [&](std::size_t clip_count) {
      limits.check_clip_count(clip_count);
    });
  } catch (const std::bad_alloc&) {
    clips.clear();
    throw limits.make_out_of_memory_error();
  }
  ClipCounts counts{std::vector<std::size_t>(dataset.classes.size()),
                    std::vector<std::size_t>(dataset.classes.size())};
  for (std::size_t i = 0; i < clips.size(); ++i) {
    add_clips(trainer, dataset, dataset.recordings[i], survey.group_indices[i],
              std::exchange(clips[i], {}), counts);
  }
  const auto result = trainer.train_model(extractor.get_seed(), [](double fraction) {
    console::show_progress(fmt::format("{:3.0f}% cross-validating", 100 * fraction));
  });
  model_file.commit_bytes(result.model.get_file().serialise());
  print_dataset_report(dataset, survey, plans, counts);
  print_training_report(result);
  return success;
}

const bool is_registered = register_subcommand({
    .name = "train",
    .summary = "Learn your own classes or sound events from examples",
    .positional_name = "DATA...",
    .positional_help = Dataset::positional_help,
    .get_options = get_options,
    .run = run_train,
});

}  // namespace
}  // namespace earmark::tool
