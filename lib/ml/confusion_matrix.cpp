// The confusion matrix, and the classification metrics derived from it.
#include "ml/confusion_matrix.hpp"

#include <algorithm>
#include <numeric>

#include "base/algorithms.hpp"

namespace earmark {
namespace {

double divide_or_zero(double numerator, double denominator) {
  return denominator > 0 ? numerator / denominator : 0;
}

}  // namespace

ConfusionMatrix& ConfusionMatrix::operator+=(const ConfusionMatrix& other) {
  std::ranges::transform(counts_, other.counts_, counts_.begin(), std::plus{});
  return *this;
}

double ConfusionMatrix::get_support(std::size_t label) const {
  return sum_terms(class_count_,
                   [&](std::size_t predicted_label) { return get_count(label, predicted_label); });
}

double ConfusionMatrix::get_predicted_total(std::size_t label) const {
  return sum_terms(class_count_,
                   [&](std::size_t true_label) { return get_count(true_label, label); });
}

double ConfusionMatrix::get_total() const { return std::reduce(counts_.begin(), counts_.end()); }

double ConfusionMatrix::compute_precision(std::size_t label) const {
  return divide_or_zero(get_count(label, label), get_predicted_total(label));
}

double ConfusionMatrix::compute_recall(std::size_t label) const {
  return divide_or_zero(get_count(label, label), get_support(label));
}

double ConfusionMatrix::compute_f1_score(std::size_t label) const {
  return divide_or_zero(2 * get_count(label, label),
                        get_support(label) + get_predicted_total(label));
}

double ConfusionMatrix::compute_accuracy() const {
  return divide_or_zero(
      sum_terms(class_count_, [&](std::size_t label) { return get_count(label, label); }),
      get_total());
}

double ConfusionMatrix::compute_balanced_error_rate() const {
  return 1 - divide_or_zero(
                 sum_terms(class_count_, [&](std::size_t label) { return compute_recall(label); }),
                 sum_terms(class_count_,
                           [&](std::size_t label) { return get_support(label) > 0 ? 1.0 : 0.0; }));
}

}  // namespace earmark
