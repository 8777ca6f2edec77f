// Converts speech probabilities into speech and non-speech segments.
#include "segmentation/endpointer.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace earmark {
namespace {

float to_log_odds(double probability) {
  return static_cast<float>(std::log(probability) - std::log(1 - probability));
}

}  // namespace

SettingsTable<EndpointerSettings> EndpointerSettings::make_table() {
  using namespace std::chrono_literals;
  using S = EndpointerSettings;
  return {
      {"threshold", &S::threshold, {0, 1}, "Probability above which a moment is speech"},
      {"min-speech", &S::min_speech, {0s, 60s}, "Shortest speech"},
      {"min-pause", &S::min_pause, {0s, 60s}, "Shortest pause"},
      {"padding", &S::padding, {0s, 60s}, "Time added before and after speech"},
      {"pre-padding",
       &S::pre_padding,
       {0s, 60s},
       "Time added before speech",
       S{}.padding,
       "the same as padding"},
      {"post-padding",
       &S::post_padding,
       {0s, 60s},
       "Time added after speech",
       S{}.padding,
       "the same as padding"},
      {"max-speech",
       &S::max_speech,
       {0s, 3600s},
       "Longest segment of speech, split where it is least like speech; 0 is no limit"},
      {"relative-threshold",
       &S::relative_threshold_db,
       {0, 100},
       "Ignore speech that is more than this many dB under the main talker; 0 ignores none"},
  };
}

void Endpointer::update_settings(const EndpointerSettings& settings) {
  log_odds_threshold_ = to_log_odds(settings.threshold);
  min_speech_steps_ = std::max<std::size_t>(duration_to_hops_ceil(settings.min_speech, hop_), 1);
  const Duration pre_padding = settings.pre_padding.value_or(settings.padding);
  const Duration post_padding = settings.post_padding.value_or(settings.padding);
  pre_padding_steps_ = duration_to_hops_ceil(pre_padding, hop_);
  post_padding_steps_ = duration_to_hops_ceil(post_padding, hop_);
  min_pause_steps_ = duration_to_hops_ceil(settings.min_pause, hop_);
  max_speech_steps_ = static_cast<std::size_t>(settings.max_speech / hop_);
  if (settings.max_speech > Duration{} &&
      max_speech_steps_ <= min_speech_steps_ + pre_padding_steps_ + post_padding_steps_) {
    throw Error(
        "max-speech is {} s, but must be longer than min-speech ({} s) plus the padding before ({} "
        "s) and after ({} s), each rounded to steps of {} s",
        to_seconds(settings.max_speech), to_seconds(settings.min_speech), to_seconds(pre_padding),
        to_seconds(post_padding), to_seconds(hop_));
  }
}

// A pause must be longer than its padding, which is on one side at an end of the stream, and on two
// sides elsewhere.
std::size_t Endpointer::get_min_outer_pause_steps(std::size_t padding_steps) const {
  return std::max(min_pause_steps_, padding_steps + 1);
}

std::size_t Endpointer::find_earliest_boundary() const {
  const std::size_t transition_step = get_step_count() - opposite_step_count_;
  if (is_in_speech_) return std::min(transition_step + post_padding_steps_, get_step_count());
  // A short initial pause joins the speech after it.
  return transition_step < get_min_outer_pause_steps(pre_padding_steps_)
             ? 0
             : transition_step - pre_padding_steps_;
}

void Endpointer::push(float log_odds, std::vector<Segment>& segments) {
  const bool is_opposite = (log_odds > log_odds_threshold_) != is_in_speech_;
  // A pause that only the padding bridges does not count towards the confidence.
  if (!is_opposite && is_in_speech_ && opposite_step_count_ >= min_pause_steps_) run_score_ = {};
  pending_steps_.push_back({log_odds});
  run_score_.add_step(log_odds);
  if (!is_opposite) score_current_run();
  opposite_step_count_ = is_opposite ? opposite_step_count_ + 1 : 0;

  const std::size_t min_inner_pause_steps =
      std::max(min_pause_steps_, pre_padding_steps_ + post_padding_steps_ + 1);
  if (opposite_step_count_ >= (is_in_speech_ ? min_inner_pause_steps : min_speech_steps_))
    change_state(find_earliest_boundary(), segments);
  if (!is_in_speech_ || max_speech_steps_ == 0) finalise_until(find_earliest_boundary());
  while (is_in_speech_ && max_speech_steps_ > 0 &&
         get_step_count() - start_step_ > max_speech_steps_) {
    // In a pause that the padding would bridge, a split could leave a segment with no speech.
    if (opposite_step_count_ >= std::max<std::size_t>(min_pause_steps_, 1))
      change_state(std::min(find_earliest_boundary(), start_step_ + max_speech_steps_), segments);
    else
      split_long_segment(segments);
  }
}

void Endpointer::drain(std::vector<Segment>& segments) {
  if (is_in_speech_ && opposite_step_count_ >= get_min_outer_pause_steps(post_padding_steps_))
    change_state(find_earliest_boundary(), segments);
  if (!is_in_speech_) score_current_run();
  end_segment_at(get_step_count(), segments);
}

void Endpointer::score_current_run() {
  segment_score_.probability_sum += run_score_.probability_sum;
  segment_score_.step_count += run_score_.step_count;
  for (std::size_t age = 1; age <= std::min(run_score_.step_count, pending_steps_.size()); ++age)
    pending_steps_[pending_steps_.size() - age].is_scored = true;
  run_score_ = {};
}

void Endpointer::change_state(std::size_t boundary_step, std::vector<Segment>& segments) {
  end_segment_at(boundary_step, segments);
  is_in_speech_ = !is_in_speech_;
  opposite_step_count_ = 0;
  for (Step& step : pending_steps_) step.is_scored = false;
  segment_score_ = {};
  score_current_run();
}

// Splits at the step with the lowest log odds. These are always low at an onset, so the search
// skips the first second of speech, or half of max-speech if that is shorter.
void Endpointer::split_long_segment(std::vector<Segment>& segments) {
  const std::size_t margin_steps =
      std::min(duration_to_hops_ceil(std::chrono::seconds{1}, hop_), max_speech_steps_ / 2);
  const auto onset = std::ranges::find_if(
      pending_steps_, [&](const Step& step) { return step.log_odds > log_odds_threshold_; });
  const auto leading_step_count = static_cast<std::size_t>(onset - pending_steps_.begin());
  std::size_t split_step =
      std::max(start_step_ + std::min(leading_step_count + margin_steps, max_speech_steps_),
               finalised_step_count_);
  for (std::size_t step_index = split_step; step_index <= start_step_ + max_speech_steps_;
       ++step_index) {
    if (pending_steps_[step_index - finalised_step_count_].log_odds <=
        pending_steps_[split_step - finalised_step_count_].log_odds)
      split_step = step_index;
  }
  finalise_until(split_step);
  Score remaining_score;
  for (const Step& step : pending_steps_) {
    if (step.is_scored) remaining_score.add_step(step.log_odds);
  }
  unsplit_probability_ = get_mean_probability();
  segment_score_.probability_sum -= remaining_score.probability_sum;
  segment_score_.step_count -= remaining_score.step_count;
  end_segment_at(split_step, segments);
  segment_score_ = remaining_score;
}

void Endpointer::finalise_until(std::size_t step_index) {
  for (; finalised_step_count_ < step_index; ++finalised_step_count_) pending_steps_.pop_front();
}

void Endpointer::end_segment_at(std::size_t step_index, std::vector<Segment>& segments) {
  finalise_until(step_index);
  if (finalised_step_count_ > start_step_) segments.push_back(make_segment(finalised_step_count_));
  start_step_ = finalised_step_count_;
}

// The longest wait is that of the stream's first step, for speech that starts after the longest
// pause that joins it. The padding after speech is final at once, and so adds nothing.
Duration Endpointer::get_delay() const {
  return hops_to_duration(
      std::max(std::max(min_pause_steps_, pre_padding_steps_) + min_speech_steps_,
               max_speech_steps_ + 1),
      hop_);
}

double Endpointer::get_mean_probability() const {
  const auto [probability_sum, step_count] = segment_score_;
  return step_count > 0 ? probability_sum / static_cast<double>(step_count) : unsplit_probability_;
}

Segment Endpointer::make_segment(std::size_t end_step) const {
  return {hops_to_duration(start_step_, hop_), hops_to_duration(end_step, hop_),
          is_in_speech_ ? speech_label : non_speech_label,
          is_in_speech_ ? get_mean_probability() : 1 - get_mean_probability()};
}

}  // namespace earmark
