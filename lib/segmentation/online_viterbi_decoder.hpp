// Viterbi decoding with a bounded delay.
#pragma once

#include <vector>

#include "base/row_buffer.hpp"

namespace earmark {

/// The log likelihood of an impossible state.
constexpr float min_log_likelihood = -1e6F;
/// A difference in log likelihood that only decides between otherwise equal paths.
constexpr double tie_break_margin = 1e-3;

/// Decodes a hidden Markov model in which every change of state costs `transition_penalty`.
class OnlineViterbiDecoder {
 public:
  /// A step's state is final once all survivor paths agree on it, or after `max_delay_steps`.
  OnlineViterbiDecoder(std::size_t state_count, float transition_penalty,
                       std::size_t max_delay_steps);

  void update_settings(float transition_penalty, std::size_t max_delay_steps);

  /// These return the states that have become final, valid until the next call.
  const std::vector<std::size_t>& push(FloatSpan log_likelihoods);
  const std::vector<std::size_t>& drain();

  /// The most likely state at the latest step, which is not final.
  std::size_t get_best_state() const { return argmax(path_scores_); }

 private:
  using StateIndices = std::vector<std::size_t>;

  std::size_t count_pending_steps() const { return backpointers_.size() / path_scores_.size(); }
  std::size_t get_backpointer(std::size_t step_index, std::size_t state) const {
    return backpointers_[step_index * path_scores_.size() + state];
  }
  /// The number of pending steps on which all survivor paths agree.
  std::size_t count_converged_steps();
  /// Finalises the oldest `step_count` pending steps, along the best path.
  const StateIndices& finalise_steps(std::size_t step_count);

  float transition_penalty_ = 0;
  std::size_t max_delay_steps_ = 0;
  AlignedFloatVector path_scores_;  ///< of the best path into each state
  StateIndices backpointers_;       ///< for each step and state, the state before it on that path
  StateIndices survivor_states_;
  StateIndices finalised_states_;
};

}  // namespace earmark
