// `earmark cut --label LABELS FILE...` writes the audio of the segments that have those labels,
// which may be classes or sound events.
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "engine/classifier_engine.hpp"
#include "formats/label_list.hpp"
#include "formats/time_format.hpp"
#include "tool/input/event_splitter.hpp"
#include "tool/input/inputs.hpp"
#include "tool/input/label_selection.hpp"
#include "tool/output/audio_file.hpp"
#include "tool/output/console.hpp"

namespace earmark::tool {
namespace {

namespace fs = std::filesystem;

struct EventCutOptions {
  EventSettings detection = {};
  Duration padding = std::chrono::milliseconds{250};

  static SettingsTable<EventCutOptions> make_table() {
    using namespace std::chrono_literals;
    using S = EventCutOptions;
    return {SettingsField<S>(&S::detection)
                .omit_parameter("model")
                .omit_parameter("labels")
                .omit_parameter("channel"),
            {"padding", &S::padding, {0s, 60s}, "Time added before and after each sound event"}};
  }
};

struct CutOptions {
  std::string label_list = {};
  bool removes_labels = false;
  bool joins_segments = false;
  media::AudioFileType file_type = media::AudioFileType::wav;
  std::string output_directory = ".";
  OutputOptions output = {};
  std::string model = "default";
  LabellerSettings labeller = {};
  EventCutOptions events = {};
  InputOptions input = {};

  static SettingsTable<CutOptions> make_table() {
    using S = CutOptions;
    return {
        {"label", &S::label_list,
         "The classes or sound events to keep, with commas between (required)"},
        {"remove", &S::removes_labels, "Write the audio that has none of those labels instead"},
        {"join", &S::joins_segments, "Write one file for each input, not for each segment"},
        {"format",
         &S::file_type,
         "The format of the audio",
         {{media::AudioFileType::wav, "wav", "WAV, or RF64 from 4 GiB"},
          {media::AudioFileType::flac, "flac", "FLAC, up to 24 bits"}}},
        {"output-dir", &S::output_directory, "The directory to write into"},
        &S::output,
        {"model", &S::model,
         "A built-in model, or the path of a model of classes or of sound events"},
        &S::labeller,
        &S::events,
        &S::input,
    };
  }
};

/// Writes the selected segments of one pass, and prints a line for each after committing its file.
class CutWriter : public SegmentSink {
 public:
  CutWriter(InputPass& pass, const CutOptions& options, const std::vector<std::string>& labels,
            const OutputPolicy& policy)
      : pass_(pass), options_(options), labels_(labels), policy_(policy) {}

  bool begin_segment(const Segment& row) override {
    if ((std::ranges::count(labels_, row.label) > 0) == options_.removes_labels) return false;
    if (file_) return true;
    std::string name_suffix =
        options_.joins_segments
            ? format_selection()
            : fmt::format("{:09}-{}", round_to_milliseconds(row.start), format_label(row));
    std::ranges::replace(name_suffix, '/', '_');
    const std::string file_name =
        fmt::format("{}-{}.{}", pass_.get_output_stem(), name_suffix,
                    options_.file_type == media::AudioFileType::flac ? "flac" : "wav");
    file_ = std::make_unique<AudioFile>(
        (fs::path(options_.output_directory) / file_name).lexically_normal(), policy_);
    has_segments_ = true;
    return true;
  }

  void write_frame(const media::AudioFrame& frame) override { file_->write_frame(frame); }

  void end_segment(const Segment& row) override {
    pending_lines_ +=
        fmt::format("{}\t{}\t{}\t{}\n", sanitise_text(file_->get_path().string()),
                    format_seconds(row.start), format_seconds(row.end), format_label(row));
    if (!options_.joins_segments) commit_file();
  }

  void commit_file() {
    const std::string lines = std::exchange(pending_lines_, "");
    if (file_ && std::exchange(file_, nullptr)->commit_file(pass_)) console::print_result(lines);
  }

  bool has_segments() const { return has_segments_; }

 private:
  std::string format_selection() const {
    return fmt::format("{}{}", options_.removes_labels ? "without-" : "", fmt::join(labels_, "+"));
  }

  /// The audio between sound events has no label of its own.
  std::string format_label(const Segment& row) const {
    return row.label.empty() ? format_selection() : row.label;
  }

  InputPass& pass_;
  const CutOptions& options_;
  const std::vector<std::string>& labels_;
  const OutputPolicy& policy_;
  std::unique_ptr<AudioFile> file_;
  std::string pending_lines_;
  bool has_segments_ = false;
};

/// A label that only --detail adds makes that option the default.
bool needs_detail(const CutOptions& options) {
  const auto names = split_and_trim(casefold_text(options.label_list), ',');
  return std::ranges::any_of(names, [&](const std::string& name) {
    if (name != speech_over_music_label && name != tone_label) return false;
    return find_model_tier(options.model) == ResultTier::events ||
           std::ranges::count(load_model(options.model)->get_classes(), name, casefold_text) == 0;
  });
}

void cut_pass(InputPass& pass, const CutOptions& options, const LabelSelection& selection,
              SegmentSink& sink) {
  std::optional<ClassifierEngine> class_engine;
  if (selection.class_model) {
    class_engine.emplace(
        selection.class_model,
        ClassifierSettings{.channel = pass.get_channel_number(), .labeller = options.labeller});
    if (!selection.event_model) return split_into_segments(pass, *class_engine, sink);
  }
  EventSettings settings = options.events.detection;
  settings.labels = join_label_list(selection.event_labels);
  settings.channel = pass.get_channel_number();
  EventEngine event_engine(selection.event_model, settings);
  split_at_events(pass,
                  {event_engine, options.events.padding, class_engine ? &*class_engine : nullptr,
                   selection.class_labels},
                  sink);
}

bool run_cut(const Arguments& arguments) {
  auto options = parse_settings<CutOptions>(arguments.options);
  require_option("label", options.label_list);
  if (needs_detail(options))
    options = parse_settings(arguments.options, CutOptions{.labeller = {.detail = true}});
  const LabelSelection selection =
      select_labels(options.label_list, options.model, options.labeller);
  if (!selection.event_model)
    arguments.reject_options(describe_settings<EventCutOptions>(),
                             "requires a sound event in --label");
  if (!selection.class_model)
    arguments.reject_options(describe_settings<LabellerSettings>(),
                             "does not apply to sound events");
  const OutputPolicy policy(options.output, arguments);
  return read_inputs(arguments, options.input, [&](InputPass& pass) {
    CutWriter writer(pass, options, selection.labels, policy);
    cut_pass(pass, options, selection, writer);
    writer.commit_file();
    if (writer.has_segments()) return;
    console::print_error(fmt::format("{}: has {} labelled {}", pass.get_input().name,
                                     options.removes_labels ? "only audio" : "no segment",
                                     fmt::join(selection.labels, " or ")));
  });
}

const bool is_registered = register_subcommand({
    .name = "cut",
    .summary = "Write out the audio that has chosen labels",
    .positional_name = "FILE...",
    .positional_help = media_input_help,
    .get_options = describe_options<CutOptions>,
    .run = run_cut,
});

}  // namespace
}  // namespace earmark::tool
