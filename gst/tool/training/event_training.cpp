// `earmark train --events`: trains a model of sound events.
#include "tool/training/event_training.hpp"

#include "base/text.hpp"
#include "engine/event_engine.hpp"
#include "engine/sample_engine.hpp"
#include "formats/time_format.hpp"
#include "model/event_trainer.hpp"
#include "tool/input/inputs.hpp"
#include "tool/input/label_selection.hpp"
#include "tool/output/console.hpp"
#include "tool/training/dataset_survey.hpp"

namespace earmark::tool {
namespace {

constexpr std::chrono::hours max_audio_duration{48};  ///< Its embeddings take 900 MB.
constexpr std::size_t recommended_example_count = 5;

/// Applies the default settings of `earmark events`.
bool is_event_detected(FloatSpan probabilities) {
  const EventSettings settings;
  EventTracker tracker({""}, EventEmbedder::step_duration, {settings.threshold, settings.min_gap});
  std::vector<EventChange> changes;
  for_each_row(probabilities, 1, [&](FloatSpan row) { tracker.push_row(row, changes); });
  tracker.drain(changes);
  return !changes.empty();
}

/// Returns an EmbeddedRecording for each selected track and channel of each recording.
std::vector<std::vector<EmbeddedRecording>> embed_recordings(const Dataset& dataset,
                                                             const TrackSelection& selection,
                                                             const EventModel& model,
                                                             bool& success) {
  const std::size_t recording_count = dataset.recordings.size();
  std::vector<std::vector<EmbeddedRecording>> passes(recording_count);
  std::atomic<std::size_t> sample_count = 0;
  success = run_ordered_jobs(recording_count, [&](std::size_t index) {
    const Recording& recording = dataset.recordings[index];
    console::show_progress(fmt::format("reading file {} of {}", index + 1, recording_count));
    return selection.read_input(make_input(recording.path), [&](InputPass& pass) {
      RecordingEmbedder embedder(model);
      PaddedSampleEngine engine(
          EventEmbedder::rate_hz, pass.get_channel_number(), [&](FloatSpan samples) {
            sample_count += samples.size();
            if (sample_count > to_sample_count(max_audio_duration, EventEmbedder::rate_hz))
              throw FatalError(
                  fmt::format("the recordings last over {} hours", max_audio_duration.count()));
            embedder.push_samples(samples);
          });
      pass.feed_engines({&engine});
      if (!pass.has_lost_data()) recording.check_label_times(engine.get_duration());
      passes[index].push_back(embedder.finish_recording());
    });
  });
  return passes;
}

void print_silent_example(const Recording& recording, const Segment& event) {
  console::print_error(fmt::format(
      "{}: the example of {}{} is silent, and is not used", recording.path.string(), event.label,
      recording.label_file.empty() ? "" : " at " + format_timestamp(event.start)));
}

void print_validation(const std::string& class_name,
                      const EventTrainer::ClassValidation& validation) {
  const auto& [example_count, detected_count, splits_recording] = validation;
  std::string text = fmt::format("{}: {}. ", class_name, format_count(example_count, "example"));
  if (!detected_count) {
    text += "Estimating the recall needs 2.";
  } else {
    text += fmt::format(
        "Expect to find {:.0f}%: {} of {} were found when held out.",
        100.0 * static_cast<double>(*detected_count) / static_cast<double>(example_count),
        *detected_count, example_count);
    if (splits_recording)
      text += " That is optimistic, since all are in one recording, or copies of it.";
  }
  if (example_count < recommended_example_count)
    text += fmt::format(" Give at least {}.", recommended_example_count);
  console::print_result(text + '\n');
}

}  // namespace

bool train_event_model(const Dataset& dataset, const TrackSelection& selection,
                       bool keeps_builtin_classes, OutputFile& model_file) {
  if (dataset.classes.empty()) throw Error("the label files have no events");
  const SharedEventModel base_model = load_event_model(default_event_model_name);
  EventTrainer trainer(*base_model, dataset.classes);
  const auto kept_classes = keeps_builtin_classes ? list_other_classes(*base_model, dataset.classes)
                                                  : std::vector<EventClass>{};
  if (dataset.classes.size() + kept_classes.size() > max_class_count) {
    throw Error("there are {} classes and --keep-builtin adds {}, but the limit is {}",
                dataset.classes.size(), kept_classes.size(), max_class_count);
  }
  bool success = false;
  auto passes = embed_recordings(dataset, selection, *base_model, success);
  const DatasetSurvey survey = survey_dataset(dataset, selection);
  print_conflicting_duplicates(dataset, survey);
  for (std::size_t index = 0; const Recording& recording : dataset.recordings) {
    for (EmbeddedRecording& pass : passes[index]) {
      for (const Segment& event : trainer.add_recording(
               std::move(pass), recording.reference_segments, survey.group_indices[index]))
        print_silent_example(recording, event);
    }
    ++index;
  }
  auto result = trainer.train_classes(is_event_detected);
  std::ranges::copy(kept_classes, std::back_inserter(result.classes));
  model_file.commit_bytes(base_model->replace_classes(result.classes).serialise());
  for (std::size_t i = 0; i < dataset.classes.size(); ++i)
    print_validation(dataset.classes[i], result.validations[i]);
  return success;
}

}  // namespace earmark::tool
