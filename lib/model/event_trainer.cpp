// Trains a user's classes of sound event, on the embeddings of a model's network.
#include "model/event_trainer.hpp"

#include <map>

#include "base/algorithms.hpp"
#include "base/parallel.hpp"
#include "dsp/simd.hpp"

namespace earmark {
namespace {

constexpr std::size_t step_sample_count =
    EventEmbedder::rate_hz * EventEmbedder::step_duration / std::chrono::seconds{1};
constexpr std::size_t max_short_sample_count = 3 * EventEmbedder::rate_hz;
constexpr std::size_t alignment_count = 4;
const float silence_energy = db_to_power(-70);
/// Audio this near to an example may hold part of it, and so is not a negative.
constexpr std::size_t margin_step_count = 5;
/// These limits keep the time of a fit independent of the amount of audio.
constexpr std::size_t max_positive_row_count = 2048;
constexpr std::size_t max_negative_row_count = 2048;
constexpr std::size_t max_fold_count = 5;

// These were chosen on the validation split of the built-in model's corpus.
constexpr float l2_penalty = 1e-3F;
// The total weights of two sets of negatives, relative to that of the positives.
constexpr float negative_weight = 10;
constexpr float speech_music_weight = 6;
constexpr float log_odds_offset = -0.25F;
/// The background may hold the user's class, so this fraction of it, the most similar, is not used.
constexpr double ignored_background_fraction = 0.02;

/// Returns at most `max_count` of `values`, evenly spaced.
template <typename T>
std::vector<T> subsample_values(const std::vector<T>& values, std::size_t max_count) {
  const std::size_t count = std::min(values.size(), max_count);
  return generate_values<std::vector<T>>(
      count, [&](std::size_t index) { return values[index * values.size() / count]; });
}

/// The energy over which a step of an example contains its event: 40% of the way, in decibels, from
/// the 10th percentile to the maximum, and from 25 to 12 dB under the maximum.
float compute_activity_threshold(std::vector<float> energies) {
  std::ranges::sort(energies);
  const float max_energy = energies.back();
  const float ratio = std::pow(energies[energies.size() / 10] / max_energy, 0.6F);
  return max_energy * std::clamp(ratio, db_to_power(-25), db_to_power(-12));
}

/// Appends the embeddings of the steps in [first_index, end_index) whose energy is over
/// `threshold`.
void append_active_rows(const EmbeddedRecording& recording, std::size_t first_index,
                        std::size_t end_index, float threshold, std::vector<FloatSpan>& rows) {
  for (std::size_t index = first_index; index < std::min(end_index, recording.energies.size());
       ++index) {
    if (recording.energies[index] > threshold) rows.push_back(recording.embeddings[index]);
  }
}

void append_negatives(const std::vector<FloatSpan>& rows, float total_weight,
                      std::vector<BinaryExample>& examples) {
  for (const FloatSpan row : rows)
    examples.push_back({row, false, total_weight / static_cast<float>(rows.size())});
}

std::vector<FloatSpan> list_tensor_rows(const EventModel& model, const std::string& name) {
  const std::size_t size = model.get_embedding_size();
  std::vector<FloatSpan> rows;
  for_each_row(model.get_weights().get_tensor(name, {Weights::any_length, size}).values, size,
               [&](FloatSpan row) { rows.push_back(row); });
  return rows;
}

}  // namespace

RecordingEmbedder::RecordingEmbedder(const EventModel& model)
    : model_(model),
      embedder_(model.make_embedder()),
      recording_{RowBuffer(model.get_embedding_size())} {}

void RecordingEmbedder::push_samples(FloatSpan samples) {
  recording_.embeddings.append(embedder_->push(samples));
  if (first_samples_.size() <= max_short_sample_count) append_values(first_samples_, samples);
  append_values(step_samples_, samples);
  for_each_row(step_samples_, step_sample_count, [&](FloatSpan step) {
    const float mean = simd::sum(step) / step_sample_count;
    recording_.energies.push_back(simd::sum_squared_deviations(step, mean) / step_sample_count);
  });
  step_samples_.erase(
      step_samples_.begin(),
      step_samples_.end() - std::ssize(step_samples_) % std::ptrdiff_t{step_sample_count});
}

EmbeddedRecording RecordingEmbedder::finish_recording() {
  for (std::size_t i = 1; i < alignment_count && first_samples_.size() <= max_short_sample_count;
       ++i) {
    RecordingEmbedder delayed_embedder(model_);
    delayed_embedder.push_samples(AlignedFloatVector(i * step_sample_count / alignment_count));
    delayed_embedder.push_samples(first_samples_);
    recording_.delayed_copies.push_back(delayed_embedder.drain_recording());
  }
  return drain_recording();
}

EmbeddedRecording RecordingEmbedder::drain_recording() {
  if (!step_samples_.empty())
    push_samples(
        AlignedFloatVector(step_sample_count - step_samples_.size(), step_samples_.back()));
  recording_.embeddings.append(embedder_->drain());
  return std::move(recording_);
}

EventTrainer::EventTrainer(const EventModel& base_model, std::vector<std::string> classes)
    : background_rows_(list_tensor_rows(base_model, "background")),
      speech_music_rows_(list_tensor_rows(base_model, "speech-music")),
      classes_(std::move(classes)),
      examples_(classes_.size()) {
  check_class_names(classes_, EventModel::min_class_count);
}

std::vector<Segment> EventTrainer::add_recording(EmbeddedRecording new_recording,
                                                 const std::vector<Segment>& events,
                                                 std::size_t group_index) {
  const EmbeddedRecording& recording = recordings_.emplace_back(std::move(new_recording));
  const Duration duration =
      hops_to_duration(recording.energies.size(), EventEmbedder::step_duration);
  std::vector<Segment> silent_events;
  for (const Segment& event : events) {
    const auto first_index = static_cast<std::size_t>(std::clamp(event.start, {}, duration) /
                                                      EventEmbedder::step_duration);
    const std::size_t end_index =
        duration_to_hops_ceil(std::clamp(event.end, {}, duration), EventEmbedder::step_duration);
    const std::vector energies(recording.energies.data() + first_index,
                               recording.energies.data() + end_index);
    if (std::ranges::none_of(energies, [](float energy) { return energy > silence_energy; })) {
      silent_events.push_back(event);
      continue;
    }
    Example example{recordings_.size() - 1, group_index, first_index, end_index, {}};
    const float threshold = compute_activity_threshold(energies);
    append_active_rows(recording, first_index, end_index, threshold, example.active_rows);
    for (const EmbeddedRecording& copy : recording.delayed_copies)
      append_active_rows(copy, first_index, end_index + 1, threshold, example.active_rows);
    examples_.at(find_label_index(classes_, event.label)).push_back(std::move(example));
  }
  return silent_events;
}

std::vector<FloatSpan> EventTrainer::select_negative_rows(std::size_t class_index) const {
  auto negative_masks = transform_to<std::vector<std::vector<bool>>>(
      recordings_, [](const EmbeddedRecording& recording) {
        return std::vector(recording.energies.size(), true);
      });
  for (const Example& example : examples_[class_index]) {
    std::vector<bool>& is_negative = negative_masks[example.recording_index];
    const std::size_t end_index =
        std::min(example.end_step_index + margin_step_count, is_negative.size());
    for (std::size_t index =
             std::max(example.first_step_index, margin_step_count) - margin_step_count;
         index < end_index; ++index)
      is_negative[index] = false;
  }
  std::vector<FloatSpan> rows;
  for (std::size_t i = 0; i < recordings_.size(); ++i) {
    for (std::size_t step_index = 0; step_index < negative_masks[i].size(); ++step_index) {
      if (negative_masks[i][step_index]) rows.push_back(recordings_[i].embeddings[step_index]);
    }
  }
  return subsample_values(rows, max_negative_row_count);
}

LinearFunction EventTrainer::fit_class(const Examples& examples,
                                       const std::vector<FloatSpan>& negative_rows) const {
  // Each example has the same total weight, whatever its length.
  const Examples used_examples = subsample_values(examples, max_positive_row_count);
  std::vector<BinaryExample> positives;
  for (const Example* example : used_examples) {
    const auto active_rows =
        subsample_values(example->active_rows, max_positive_row_count / used_examples.size());
    const float weight = 1 / static_cast<float>(active_rows.size() * used_examples.size());
    for (const FloatSpan row : active_rows) positives.push_back({row, true, weight});
  }
  std::vector<BinaryExample> training_examples = positives;
  append_negatives(background_rows_, 1, training_examples);
  const LinearFunction similarity = fit_logistic_regression(training_examples, 10 * l2_penalty);
  std::vector<FloatSpan> negatives = background_rows_;
  const auto kept_end = negatives.end() - std::lround(ignored_background_fraction *
                                                      static_cast<double>(negatives.size()));
  std::ranges::nth_element(negatives, kept_end, {},
                           [&](FloatSpan row) { return similarity.evaluate(row); });
  negatives.erase(kept_end, negatives.end());
  append_values(negatives, negative_rows);
  training_examples = positives;
  append_negatives(negatives, negative_weight, training_examples);
  append_negatives(speech_music_rows_, speech_music_weight, training_examples);
  LinearFunction log_odds = fit_logistic_regression(training_examples, l2_penalty);
  log_odds.bias += log_odds_offset;
  return log_odds;
}

EventTrainer::ClassValidation EventTrainer::validate_class(
    const std::vector<Example>& examples, const std::vector<FloatSpan>& negative_rows,
    const DetectionTest& is_detected) const {
  std::map<std::size_t, std::size_t> group_ranks;
  for (const Example& example : examples)
    group_ranks.try_emplace(example.group_index, group_ranks.size());
  ClassValidation validation{.example_count = examples.size(),
                             .splits_recording = group_ranks.size() == 1};
  const std::size_t fold_count =
      std::min(validation.splits_recording ? examples.size() : group_ranks.size(), max_fold_count);
  if (fold_count == 1) return validation;

  std::size_t detected_count = 0;
  for (std::size_t fold_index = 0; fold_index < fold_count; ++fold_index) {
    Examples training_examples;
    Examples held_out_examples;
    for (std::size_t index = 0; const Example& example : examples) {
      const std::size_t rank =
          validation.splits_recording ? index++ : group_ranks[example.group_index];
      (rank % fold_count == fold_index ? held_out_examples : training_examples).push_back(&example);
    }
    const LinearFunction log_odds = fit_class(training_examples, negative_rows);
    for (const Example* example : held_out_examples) {
      auto scores = generate_values<AlignedFloatVector>(
          example->end_step_index - example->first_step_index, [&](std::size_t index) {
            return log_odds.evaluate(recordings_[example->recording_index]
                                         .embeddings[example->first_step_index + index]);
          });
      simd::sigmoid(scores);
      // Silence on each side lowers a brief event's score, as it does in a stream.
      scores.insert(scores.begin(), 0);
      scores.push_back(0);
      detected_count += is_detected(scores) ? 1 : 0;
    }
  }
  validation.detected_count = detected_count;
  return validation;
}

EventTrainer::TrainingResult EventTrainer::train_classes(const DetectionTest& is_detected) const {
  const std::size_t class_count = classes_.size();
  for (std::size_t i = 0; i < class_count; ++i) {
    if (examples_[i].empty())
      throw Error("class {:?} has no example that can be read and is over -70 dBFS", classes_[i]);
  }
  TrainingResult result{std::vector<EventClass>(class_count),
                        std::vector<ClassValidation>(class_count)};
  parallel_for(class_count, [&](std::size_t class_index) {
    const std::vector<Example>& examples = examples_[class_index];
    const auto negative_rows = select_negative_rows(class_index);
    result.classes[class_index] = {
        classes_[class_index],
        fit_class(transform_to<Examples>(examples, [](const Example& e) { return &e; }),
                  negative_rows)};
    result.validations[class_index] = validate_class(examples, negative_rows, is_detected);
  });
  return result;
}

}  // namespace earmark
