// Applies the tone detector's states to the log likelihoods of a Labeller's clips.
#include "segmentation/tone_state_queue.hpp"

#include "segmentation/online_viterbi_decoder.hpp"

namespace earmark {

void ToneStateQueue::push(FloatSpan tone_columns, bool is_silent,
                          std::size_t first_revisable_index) {
  clips_.push_back({.is_silent = is_silent});
  for (std::size_t age = std::min(tone_columns.size(), clips_.size() - first_revisable_index);
       age-- > 0;) {
    Clip& clip = clips_[clips_.size() - 1 - age];
    clip.state = static_cast<ToneState>(static_cast<int>(tone_columns[age]));
    if (clip.state == ToneState::none) is_in_audible_tone_ = false;
    if (clip.is_audible_tone()) is_in_audible_tone_ = true;
  }
}

void ToneStateQueue::clear_final_pause(std::size_t first_revisable_index) {
  const auto clips = std::span(clips_).subspan(first_revisable_index);
  if (std::ranges::any_of(clips, [](Clip clip) { return clip.state != ToneState::pause; })) return;
  for (Clip& clip : clips) clip.state = ToneState::none;
}

bool ToneStateQueue::confirms_first_label(std::size_t label_index) const {
  return label_index == settings_.label_index && clips_.front().state != ToneState::none;
}

void ToneStateQueue::apply_provisional_state(std::span<float> log_likelihoods) const {
  apply_state(is_in_audible_tone_ ? Clip{.state = ToneState::tone} : clips_.back(),
              log_likelihoods);
}

void ToneStateQueue::apply_final_state(std::size_t clip_index,
                                       std::span<float> log_likelihoods) const {
  apply_state(clips_[clip_index], log_likelihoods);
}

// A tone excludes the other labels, however brief it is. In a pause, `tone` is as likely as the
// best other label, so it continues only if that saves transitions: that is, if the tone resumes.
void ToneStateQueue::apply_state(Clip clip, std::span<float> log_likelihoods) const {
  float& tone_log_likelihood = log_likelihoods[settings_.label_index];
  if (clip.is_audible_tone()) {
    std::ranges::fill(log_likelihoods, min_log_likelihood);
    tone_log_likelihood = 0;
  } else if (clip.state != ToneState::none) {
    tone_log_likelihood =
        std::ranges::max(log_likelihoods) +
        static_cast<float>(settings_.wins_ties ? tie_break_margin : -tie_break_margin);
  } else if (!settings_.is_model_class) {
    tone_log_likelihood = min_log_likelihood;
  }
}

}  // namespace earmark
