// Applies the tone detector's states to the log likelihoods of a Labeller's clips.
#pragma once

#include "base/row_buffer.hpp"
#include "features/tone_state.hpp"

namespace earmark {

/// Holds the ToneState of each clip that has no final label, the oldest first.
class ToneStateQueue {
 public:
  struct LabelSettings {
    std::size_t label_index = 0;  ///< of `tone`
    bool is_model_class = false;  ///< if so, the model's score applies where there is no tone
    bool wins_ties = false;       ///< for a smoother that has no transition penalty
  };

  explicit ToneStateQueue(const LabelSettings& settings) : settings_(settings) {}

  void reserve(std::size_t clip_count) { clips_.reserve(clip_count); }
  /// Appends a clip, and revises the earlier ones from `first_revisable_index` on.
  void push(FloatSpan tone_columns, bool is_silent, std::size_t first_revisable_index);
  /// For the end of the stream: if all clips from `first_revisable_index` on are a pause, it is too
  /// long to be part of its tone.
  void clear_final_pause(std::size_t first_revisable_index);
  void remove_first_clip() { clips_.erase(clips_.begin()); }

  /// Whether the latest clip is a tone over the silence floor, or a pause in the cadence of one.
  bool is_in_audible_tone() const { return is_in_audible_tone_; }
  /// Whether `label_index` is `tone`, and the detector gave the first clip a tone or a pause.
  bool confirms_first_label(std::size_t label_index) const;

  /// Adjusts the log likelihoods of the latest clip, for its provisional decision.
  void apply_provisional_state(std::span<float> log_likelihoods) const;
  /// Adjusts the log likelihoods of the clip at `clip_index`, for its final label.
  void apply_final_state(std::size_t clip_index, std::span<float> log_likelihoods) const;

 private:
  struct Clip {
    ToneState state = ToneState::none;
    bool is_silent = false;

    bool is_audible_tone() const { return state == ToneState::tone && !is_silent; }
  };

  void apply_state(Clip clip, std::span<float> log_likelihoods) const;

  LabelSettings settings_;
  std::vector<Clip> clips_;
  bool is_in_audible_tone_ = false;
};

}  // namespace earmark
