// Voice activity detection on frame features.
#pragma once

#include <optional>

#include "base/stage.hpp"
#include "segmentation/endpointer.hpp"
#include "segmentation/talker_gate.hpp"

namespace earmark {

/// Takes frames whose last feature is the log odds of speech. Reports each change of state without
/// delay, and final segments later.
class VoiceDetector {
 public:
  struct Output {
    std::vector<Segment> state_changes;  ///< each spans from the change to its detection
    std::vector<Segment> segments;
  };

  /// The recipe of the input frames: only the network of `model_recipe`, or the likelihood-ratio
  /// test if that is null. Throws if the model has no network.
  static Settings make_recipe(const std::optional<Settings>& model_recipe);

  static float get_log_odds(FloatSpan frame);

  /// Throws unless `recipe` has the frame features of a recipe from make_recipe(). `talker_gate`
  /// may be that of an earlier detector on the same stream.
  VoiceDetector(const Settings& recipe, RowFormat frame_format, const EndpointerSettings& settings,
                const TalkerGate& talker_gate = {});

  const TalkerGate& get_talker_gate() const { return talker_gate_; }
  void update_settings(const EndpointerSettings& settings);
  void push(FloatSpan frames, Output& output);
  void drain(Output& output);
  /// The part of the open segment that later frames cannot change.
  Segment get_open_segment_prefix() const { return final_endpointer_.get_open_segment_prefix(); }
  /// The maximum delay from pushing a frame until its label is final.
  Duration get_delay() const {
    return hops_to_duration(delay_steps_, format_.hop) + final_endpointer_.get_delay();
  }

 private:
  /// Returns `log_odds`, of the step `delay` before the latest, unless that step is too quiet.
  float apply_talker_gate(float log_odds, Duration delay) const;
  void report_state_change(Output& output);

  RowFormat format_;
  std::size_t delay_steps_;
  Endpointer online_endpointer_;
  Endpointer final_endpointer_;
  TalkerGate talker_gate_;
  std::optional<float> min_talker_power_ratio_;  ///< null if the gate is disabled
  std::optional<bool> reported_state_;
  std::deque<float> pending_log_odds_;  ///< of frames awaiting their delayed prediction
  std::vector<Segment> online_segments_;
};

}  // namespace earmark
