// Trains a user's classes of sound event, on the embeddings of a model's network.
#pragma once

#include <deque>

#include "model/event_model.hpp"
#include "segmentation/segment.hpp"

namespace earmark {

/// A recording's embedding and mean square in each step of EventEmbedder.
struct EmbeddedRecording {
  RowBuffer embeddings;
  std::vector<float> energies = {};
  /// For a short recording, the same audio delayed by fractions of a step. A brief sound's
  /// embedding depends on its position in the step, and a few clips all start at the same one.
  std::vector<EmbeddedRecording> delayed_copies = {};
};

/// Computes an EmbeddedRecording from contiguous mono samples at EventEmbedder::rate_hz.
class RecordingEmbedder {
 public:
  explicit RecordingEmbedder(const EventModel& model);

  void push_samples(FloatSpan samples);
  EmbeddedRecording finish_recording();

 private:
  EmbeddedRecording drain_recording();

  const EventModel& model_;
  std::unique_ptr<EventEmbedder> embedder_;
  AlignedFloatVector first_samples_;  ///< enough to tell whether the recording is short
  EmbeddedRecording recording_;
  AlignedFloatVector step_samples_;  ///< those of an incomplete step
};

/// Fits each class against the rest of the user's audio, and against the sample of other sounds,
/// speech and music that the base model holds.
class EventTrainer {
 public:
  /// The examples that lie in one recording, or in copies of it, have one `group_index`.
  struct Example {
    std::size_t recording_index;
    std::size_t group_index;
    std::size_t first_step_index;
    std::size_t end_step_index;
    std::vector<FloatSpan>
        active_rows;  ///< the embeddings of the steps over the activity threshold
  };

  /// Whether an event is detected in the probabilities of these consecutive steps.
  using DetectionTest = std::function<bool(FloatSpan probabilities)>;

  struct ClassValidation {
    std::size_t example_count = 0;
    /// How many examples a model that was fitted without them detects. Null if there is only one.
    std::optional<std::size_t> detected_count = {};
    bool splits_recording = false;  ///< All the examples are in one recording, or its copies.
  };

  struct TrainingResult {
    std::vector<EventClass> classes;
    std::vector<ClassValidation> validations;  ///< for each class
  };

  /// `base_model` must outlive the trainer, and have the tensors `background` and `speech-music`.
  EventTrainer(const EventModel& base_model, std::vector<std::string> classes);

  /// Each of `events` is an example of one of the classes, and the rest of the recording is none of
  /// them. Returns the events that are silent, which are not used.
  std::vector<Segment> add_recording(EmbeddedRecording recording,
                                     const std::vector<Segment>& events, std::size_t group_index);
  /// Throws if a class has no example.
  TrainingResult train_classes(const DetectionTest& is_detected) const;

 private:
  using Examples = std::vector<const Example*>;

  std::vector<FloatSpan> select_negative_rows(std::size_t class_index) const;
  LinearFunction fit_class(const Examples& examples,
                           const std::vector<FloatSpan>& negative_rows) const;
  ClassValidation validate_class(const std::vector<Example>& examples,
                                 const std::vector<FloatSpan>& negative_rows,
                                 const DetectionTest& is_detected) const;

  std::vector<FloatSpan> background_rows_;    ///< of any sound, which may be the user's
  std::vector<FloatSpan> speech_music_rows_;  ///< of speech and music, with no foreground event
  std::vector<std::string> classes_;
  std::deque<EmbeddedRecording> recordings_;
  std::vector<std::vector<Example>> examples_;  ///< for each class
};

}  // namespace earmark
