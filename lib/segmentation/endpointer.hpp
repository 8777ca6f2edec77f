// Converts speech probabilities into speech and non-speech segments.
#pragma once

#include <deque>

#include "base/settings_table.hpp"
#include "segmentation/segment.hpp"

namespace earmark {

inline double to_probability(float log_odds) { return 1 / (1 + std::exp(-log_odds)); }

/// All members can change while the endpointer runs.
struct EndpointerSettings {
  double threshold = 0.6;  ///< a probability
  Duration min_speech = std::chrono::milliseconds{60};
  Duration min_pause = std::chrono::milliseconds{120};
  Duration padding = std::chrono::milliseconds{20};
  std::optional<Duration> pre_padding = {};   ///< `padding`, if unset
  std::optional<Duration> post_padding = {};  ///< the same
  Duration max_speech{};                      ///< 0 for no limit
  double relative_threshold_db = 0;           ///< for VoiceDetector's TalkerGate; 0 disables it

  static SettingsTable<EndpointerSettings> make_table();
};

/// Divides a stream into speech and non-speech, given the log odds of speech at each step of `hop`.
/// A segment's confidence is the mean probability of its label over the steps that it would have
/// without padding.
class Endpointer {
 public:
  Endpointer(const EndpointerSettings& settings, Duration hop) : hop_(hop) {
    update_settings(settings);
  }

  /// Applies from the next step on. Throws if `max_speech` is too short for the other settings.
  void update_settings(const EndpointerSettings& settings);

  void push(float log_odds, std::vector<Segment>& segments);
  void drain(std::vector<Segment>& segments);

  bool is_in_speech() const { return is_in_speech_; }
  /// False until it is known whether the stream starts with speech or with non-speech.
  bool has_initial_state() const { return is_in_speech_ || finalised_step_count_ > 0; }
  /// The segment in progress, up to the latest step.
  Segment get_open_segment() const { return make_segment(get_step_count()); }
  /// The part of the open segment that later steps cannot change.
  Segment get_open_segment_prefix() const { return make_segment(finalised_step_count_); }
  /// The maximum delay from pushing a step until its label is final.
  Duration get_delay() const;

 private:
  struct Step {
    float log_odds;
    bool is_scored = false;  ///< whether it is part of segment_score_
  };

  /// The speech probabilities of some steps.
  struct Score {
    double probability_sum = 0;
    std::size_t step_count = 0;

    void add_step(float log_odds) {
      probability_sum += to_probability(log_odds);
      ++step_count;
    }
  };

  std::size_t get_step_count() const { return finalised_step_count_ + pending_steps_.size(); }
  /// The length from which a pause at either end of the stream is non-speech.
  std::size_t get_min_outer_pause_steps(std::size_t padding_steps) const;
  /// The padded end of the open segment, if the latest opposite steps prove to start another.
  std::size_t find_earliest_boundary() const;
  void score_current_run();
  double get_mean_probability() const;
  void change_state(std::size_t boundary_step, std::vector<Segment>& segments);
  void split_long_segment(std::vector<Segment>& segments);
  void finalise_until(std::size_t step_index);
  void end_segment_at(std::size_t step_index, std::vector<Segment>& segments);
  Segment make_segment(std::size_t end_step) const;

  Duration hop_;
  float log_odds_threshold_ = 0;
  std::size_t min_speech_steps_ = 0;
  std::size_t pre_padding_steps_ = 0;
  std::size_t post_padding_steps_ = 0;
  std::size_t min_pause_steps_ = 0;
  std::size_t max_speech_steps_ = 0;

  bool is_in_speech_ = false;
  std::size_t opposite_step_count_ = 0;   ///< latest consecutive steps opposite to is_in_speech_
  std::size_t start_step_ = 0;            ///< of the open segment
  std::size_t finalised_step_count_ = 0;  ///< no boundary can be placed before this step
  std::deque<Step> pending_steps_;
  Score segment_score_;
  Score run_score_;  ///< of the latest steps, whose segment is not known yet
  /// The mean probability before the latest split, for a part that has only padding.
  double unsplit_probability_ = 0.5;
};

}  // namespace earmark
