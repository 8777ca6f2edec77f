// Classifies a stream's clips with a model, and smooths the results into labelled segments.
#pragma once

#include <memory>
#include <optional>

#include "model/model.hpp"
#include "segmentation/label_filter.hpp"
#include "segmentation/online_viterbi_decoder.hpp"
#include "segmentation/segment.hpp"
#include "segmentation/tone_state_queue.hpp"

namespace earmark {

enum class Smoother { hmm = 0, median = 1, shortest = 2 };

struct LabellerSettings {
  SmoothingSettings smoothing = {};
  Smoother smoother = Smoother::hmm;
  bool detail = false;  ///< adds the labels `speech-over-music` and `tone`

  static SettingsTable<LabellerSettings> make_table();
};

/// The provisional label of one clip, which uses no later audio.
struct Decision {
  Duration start{};
  Duration end{};
  std::size_t label_index = 0;  ///< after causal smoothing

  bool operator==(const Decision&) const = default;
};

/// Turns a stream's clips into decisions and, later, final segments.
class Labeller {
 public:
  struct Output {
    std::vector<Decision> decisions;
    std::vector<Segment> segments;
    AlignedFloatVector scores;  ///< for each decision, each label's probability, unsmoothed

    FloatSpan get_scores(std::size_t decision_index) const {
      const std::size_t label_count = scores.size() / decisions.size();
      return FloatSpan(scores).subspan(decision_index * label_count, label_count);
    }
    void clear_decisions() {
      decisions.clear();
      scores.clear();
    }
  };

  /// Throws if `settings.detail` is set and the model has no music head.
  Labeller(std::shared_ptr<const Model> model, const LabellerSettings& settings);

  /// The model's classes, `speech-over-music` with `detail`, `silence`, and `tone` with `detail`.
  const std::vector<std::string>& get_labels() const { return labels_; }

  /// Applies from the next clip on.
  void update_settings(const SmoothingSettings& settings);
  /// With `detail`, `clips` must have the columns that enable_tone_columns() adds.
  void push(FloatSpan clips, Output& output);
  void drain(Output& output);
  /// The segments of the complete stream `clips`, computed by a copy of this labeller.
  std::vector<Segment> compute_segments(FloatSpan clips) const;
  /// The part of the open segment that later clips cannot change.
  Segment get_open_segment_prefix() const;

 private:
  /// Each label's probability, and a flag that is 1 if the clip is under the silence floor.
  using ClipScores = FloatSpan;

  void write_scores(const Prediction& prediction, std::span<float> clip_scores) const;
  std::span<float> compute_log_likelihoods(ClipScores clip_scores, float transition_penalty);
  void add_decision(ClipScores clip_scores, Output& output);
  void push_next_clip_to_smoother(Output& output);
  void extend_segments(const std::vector<std::size_t>& label_indices, Output& output);
  void close_segment(Output& output);

  std::shared_ptr<const Model> model_;
  std::vector<std::string> labels_;
  std::size_t silence_index_;
  std::optional<std::size_t> speech_index_;    ///< set only with `detail`
  std::optional<ToneStateQueue> tone_states_;  ///< the same; one for each row of queued_scores_
  AlignedFloatVector tone_scores_;             ///< the ClipScores of a provisional `tone`
  Duration hop_;
  float silence_floor_power_ = 0;
  float transition_penalty_ = 0;
  float online_penalty_ = 0;

  OnlineViterbiDecoder online_smoother_;
  OnlineViterbiDecoder final_smoother_;
  std::optional<LabelFilter> label_filter_;  ///< if set, it replaces final_smoother_
  AlignedFloatVector log_likelihoods_;
  AlignedFloatVector last_audible_scores_;
  std::size_t decision_count_ = 0;
  /// The ClipScores of clips with no final label. The first smoother_input_count_ rows have been
  /// pushed to the final smoother, and the others wait for Model::predict_delayed().
  RowBuffer queued_scores_;
  std::size_t smoother_input_count_ = 0;

  struct OpenSegment {
    std::size_t first_clip_index = 0;
    std::size_t clip_count = 0;
    std::size_t label_index = 0;
    std::size_t scored_clip_count = 0;
    double score_sum = 0;
  } open_segment_;
};

}  // namespace earmark
