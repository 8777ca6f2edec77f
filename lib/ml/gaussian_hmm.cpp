// Hidden Markov models and mixtures of Gaussians, with EM training.
#include "ml/gaussian_hmm.hpp"

#include <cmath>
#include <tuple>
#include <utility>

#include "base/algorithms.hpp"
#include "dsp/simd.hpp"

namespace earmark {

struct GaussianHmm::SufficientStatistics {
  SufficientStatistics(const Config& config, std::size_t dimension)
      : state_moments(config.state_count, Moments(dimension, config.covariance_type)),
        transition_counts(config.state_count + 1, DoubleVector(config.state_count)) {}

  std::vector<Moments> state_moments;
  std::vector<DoubleVector> transition_counts;
};

namespace {

/// Returns log(exp(a) + exp(b)).
double log_add_exp(double a, double b) {
  const auto [min_log, max_log] = std::minmax(a, b);
  return min_log == -HUGE_VAL ? max_log : max_log + std::log1p(std::exp(min_log - max_log));
}

ClusterAssignment make_initial_states(const std::vector<RowBuffer>& sequences,
                                      const GaussianHmm::Config& config) {
  ClusterAssignment states;
  RowBuffer all_vectors(sequences.front().get_column_count());
  for (const RowBuffer& sequence : sequences) {
    all_vectors.append(sequence.get_values());
    for (std::size_t n = 0; n < sequence.get_row_count(); ++n)
      states.push_back(n * config.state_count / sequence.get_row_count());
  }
  if (config.topology == HmmTopology::left_to_right) return states;
  RowBuffer centroids = init_centroids_lbg(all_vectors, config.state_count);
  return run_k_means(all_vectors, centroids);
}

}  // namespace

GaussianHmm::GaussianHmm(const std::vector<RowBuffer>& sequences, const Config& config,
                         ClusterAssignment initial_states)
    : config_(config),
      dimension_(sequences.front().get_column_count()),
      transitions_(config.state_count) {
  if (initial_states.empty()) initial_states = make_initial_states(sequences, config);
  SufficientStatistics statistics(config, dimension_);
  for (auto state = initial_states.begin(); const RowBuffer& sequence : sequences) {
    for (std::size_t n = 0; n < sequence.get_row_count(); ++n, ++state) {
      statistics.state_moments[*state].accumulate(sequence[n]);
      statistics.transition_counts[n == 0 ? get_state_count() : state[-1]][*state] += 1;
    }
  }
  double previous_log_likelihood = -HUGE_VAL;
  for (int iteration = 0; iteration < 30; ++iteration) {
    run_maximisation_step(std::exchange(statistics, SufficientStatistics(config, dimension_)));
    double log_likelihood = 0;
    for (const RowBuffer& sequence : sequences) {
      RowBuffer probabilities(get_state_count());
      log_likelihood += run_forward_pass(sequence.get_values(), probabilities);
      run_backward_pass(probabilities, statistics);
      for (std::size_t i = 0; i < probabilities.get_values().size(); ++i) {
        if (const float posterior = probabilities.get_values()[i]; posterior > 1e-5F)
          statistics.state_moments[i % get_state_count()].accumulate(
              sequence[i / get_state_count()], posterior);
      }
    }
    if (log_likelihood - std::exchange(previous_log_likelihood, log_likelihood) <
        1e-4 * static_cast<double>(initial_states.size()))
      break;
  }
}

GaussianHmm::GaussianHmm(FloatSpan packed_parameters, std::size_t dimension, const Config& config)
    : config_(config), dimension_(dimension), transitions_(config.state_count) {
  AlignedFloatVector initial_probabilities;
  const std::size_t gaussian_size = Gaussian::get_packed_size(dimension, config.covariance_type);
  for_each_row(packed_parameters, get_packed_row_size(dimension, config), [&](FloatSpan row) {
    gaussians_.emplace_back(row.first(gaussian_size), dimension);
    initial_probabilities.push_back(row[gaussian_size]);
    transitions_.append(row.last(config.state_count));
  });
  transitions_.append(initial_probabilities);
}

RowBuffer GaussianHmm::pack_parameters() const {
  RowBuffer rows(get_packed_row_size(dimension_, config_));
  for (std::size_t state = 0; state < get_state_count(); ++state) {
    rows.append(gaussians_[state].get_packed_parameters());
    rows.append(transitions_[get_state_count()].subspan(state, 1));
    rows.append(transitions_[state]);
  }
  return rows;
}

void GaussianHmm::run_maximisation_step(const SufficientStatistics& statistics) {
  gaussians_.clear();
  for (const Moments& moments : statistics.state_moments)
    gaussians_.emplace_back(moments, config_.variance_floor);
  transitions_.clear();
  for (std::size_t from_state = 0; from_state <= get_state_count(); ++from_state) {
    const auto row = transitions_.append_zero_rows();
    for (std::size_t to_state = 0; to_state < get_state_count(); ++to_state) {
      const bool is_allowed =
          config_.topology != HmmTopology::left_to_right ||
          (from_state == get_state_count() ? to_state == 0
                                           : to_state == from_state || to_state == from_state + 1);
      const double expected_count = config_.topology == HmmTopology::independent
                                        ? statistics.state_moments[to_state].get_total_weight()
                                        : statistics.transition_counts[from_state][to_state];
      row[to_state] = is_allowed ? static_cast<float>(expected_count + 0.01) : 0;
    }
    const float row_sum = simd::sum(row);
    for (float& probability : row) probability /= row_sum;
  }
}

double GaussianHmm::run_forward_pass(FloatSpan sequence, RowBuffer& probabilities) const {
  if (config_.topology == HmmTopology::left_to_right)
    return run_forward_left_to_right(sequence, probabilities);
  double log_likelihood = 0;
  for_each_row(sequence, dimension_, [&](FloatSpan x) {
    const auto row = probabilities.append_zero_rows();
    if (probabilities.get_row_count() == 1) {
      std::ranges::copy(transitions_[get_state_count()], row.begin());
    } else {
      simd::add_matrix_product(
          probabilities[probabilities.get_row_count() - 2],
          transitions_.get_values().first(get_state_count() * get_state_count()), row);
    }
    for (std::size_t state = 0; state < get_state_count(); ++state) {
      row[state] = row[state] > 0
                       ? static_cast<float>(std::log(row[state]) + compute_log_density(state, x))
                       : -INFINITY;
    }
    log_likelihood += apply_softmax(row);
  });
  return log_likelihood;
}

std::pair<double, double> GaussianHmm::get_incoming_logs(FloatSpan previous_logs,
                                                         std::size_t state) const {
  const auto get_incoming_log = [&](std::size_t from_state) {
    return static_cast<double>(previous_logs[from_state]) +
           std::log(get_transition_probability(from_state, state));
  };
  return {get_incoming_log(state), state > 0 ? get_incoming_log(state - 1) : -HUGE_VAL};
}

double GaussianHmm::run_forward_left_to_right(FloatSpan sequence,
                                              RowBuffer& log_probabilities) const {
  double log_likelihood = 0;
  DoubleVector joint_logs(get_state_count());
  for_each_row(sequence, dimension_, [&](FloatSpan x) {
    const std::size_t step_index = log_probabilities.get_row_count();
    double step_log = -HUGE_VAL;
    for (std::size_t state = 0; state < get_state_count(); ++state) {
      double& joint_log = joint_logs[state];
      joint_log = step_index == 0
                      ? std::log(get_initial_probability(state))
                      : std::apply(log_add_exp,
                                   get_incoming_logs(log_probabilities[step_index - 1], state));
      if (joint_log > -HUGE_VAL) joint_log += compute_log_density(state, x);
      step_log = log_add_exp(step_log, joint_log);
    }
    std::ranges::transform(
        joint_logs, log_probabilities.append_zero_rows().begin(),
        [&](double joint_log) { return static_cast<float>(joint_log - step_log); });
    log_likelihood += step_log;
  });
  return log_likelihood;
}

// xi(i, j) = P(i at n | steps to n) a(i, j) P(j at n + 1 | all steps) / P(j at n + 1 | steps to n).
void GaussianHmm::run_backward_pass(RowBuffer& probabilities,
                                    SufficientStatistics& statistics) const {
  if (config_.topology == HmmTopology::left_to_right)
    run_backward_left_to_right(probabilities, statistics);
  if (config_.topology == HmmTopology::ergodic) run_backward_ergodic(probabilities, statistics);
  for (std::size_t state = 0; state < get_state_count(); ++state)
    statistics.transition_counts[get_state_count()][state] += probabilities[0][state];
}

void GaussianHmm::run_backward_left_to_right(RowBuffer& log_probabilities,
                                             SufficientStatistics& statistics) const {
  // Each row is converted from logarithms to probabilities, from the last row to the first.
  RowBuffer& rows = log_probabilities;
  for (float& value : rows.get_row(rows.get_row_count() - 1)) value = std::exp(value);
  AlignedFloatVector posteriors(get_state_count());
  for (std::size_t n = rows.get_row_count() - 1; n-- > 0;) {
    std::ranges::fill(posteriors, 0.0F);
    for (std::size_t to_state = 0; to_state < get_state_count(); ++to_state) {
      if (rows[n + 1][to_state] == 0) continue;
      const auto [self_loop_log, advance_log] = get_incoming_logs(rows[n], to_state);
      const double predicted_log = log_add_exp(self_loop_log, advance_log);
      const auto count_transition = [&](std::size_t from_state, double incoming_log) {
        const double xi = std::exp(incoming_log - predicted_log) * rows[n + 1][to_state];
        statistics.transition_counts[from_state][to_state] += xi;
        posteriors[from_state] += static_cast<float>(xi);
      };
      count_transition(to_state, self_loop_log);
      if (to_state > 0) count_transition(to_state - 1, advance_log);
    }
    std::ranges::copy(posteriors, rows.get_row(n).begin());
  }
}

void GaussianHmm::run_backward_ergodic(RowBuffer& probabilities,
                                       SufficientStatistics& statistics) const {
  AlignedFloatVector predicted(get_state_count());
  for (std::size_t n = probabilities.get_row_count() - 1; n-- > 0;) {
    std::ranges::fill(predicted, 1e-35F);
    simd::add_matrix_product(probabilities[n],
                             transitions_.get_values().first(get_state_count() * get_state_count()),
                             predicted);
    for (std::size_t from_state = 0; from_state < get_state_count(); ++from_state) {
      double posterior = 0;
      for (std::size_t to_state = 0; to_state < get_state_count(); ++to_state) {
        const double xi = 1.0 * probabilities[n][from_state] *
                          get_transition_probability(from_state, to_state) / predicted[to_state] *
                          probabilities[n + 1][to_state];
        statistics.transition_counts[from_state][to_state] += xi;
        posterior += xi;
      }
      probabilities.get_row(n)[from_state] = static_cast<float>(posterior);
    }
  }
}

double GaussianHmm::compute_log_likelihood(FloatSpan sequence) const {
  RowBuffer probabilities(get_state_count());
  return run_forward_pass(sequence, probabilities);
}

ClusterAssignment GaussianHmm::decode_states(const RowBuffer& sequence) const {
  RowBuffer probabilities(get_state_count());
  run_forward_pass(sequence.get_values(), probabilities);
  SufficientStatistics unused_statistics(config_, dimension_);
  run_backward_pass(probabilities, unused_statistics);
  return generate_values<ClusterAssignment>(
      sequence.get_row_count(), [&](std::size_t n) { return argmax(probabilities[n]); });
}

}  // namespace earmark
