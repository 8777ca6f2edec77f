// The search algorithms of Matcher (Pohjalainen 2007, section 5.1).
#include "search/match_decoders.hpp"

#include <utility>

#include "base/algorithms.hpp"
#include "base/error.hpp"
#include "ml/dtw_aligner.hpp"

namespace earmark {
namespace {

/// The mean distance between unrelated frames of standardised features.
float get_chance_distance(std::size_t feature_count) {
  return std::sqrt(2 * static_cast<float>(feature_count));
}

std::vector<DtwAligner> make_aligners(const std::vector<Template>& templates) {
  return transform_to<std::vector<DtwAligner>>(templates, [](const Template& pattern) {
    return DtwAligner(pattern.frames.get_values(), pattern.frames.get_column_count());
  });
}

/// DTW aligns each template frame with at most two input frames.
std::size_t get_max_match_frame_count(const std::vector<Template>& templates) {
  std::size_t frame_count = 0;
  for (const auto& [label, frames] : templates)
    frame_count = std::max(frame_count, frames.get_row_count());
  return 2 * frame_count;
}

// Each frame of a match scores the threshold's distance minus its own. One pass finds the set of
// non-overlapping matches with the highest total score.
class SpotDecoder : public MatchDecoder {
 public:
  SpotDecoder(const std::vector<Template>& templates, float threshold)
      : templates_(templates),
        threshold_(threshold),
        aligners_(make_aligners(templates)),
        history_(get_max_match_frame_count(templates) + 1) {}

  void push_frame(FloatSpan features, bool /*is_pause*/) override {
    const float chance_distance = get_chance_distance(features.size());
    const std::size_t frame_index = frame_count_++;
    Hypothesis best_hypothesis = get_best_hypothesis(frame_index);
    for (std::size_t i = 0; i < aligners_.size(); ++i) {
      const auto [cost, start_frame] =
          aligners_[i].push(features, {0, frame_index}, (1 - threshold_) * chance_distance);
      const Hypothesis& prefix = get_best_hypothesis(start_frame);
      if (prefix.score - cost <= best_hypothesis.score) continue;
      const float similarity =
          threshold_ - cost / static_cast<float>(frame_index + 1 - start_frame) / chance_distance;
      best_hypothesis = {prefix.score - cost,
                         prefix.path.append_match(
                             {start_frame, frame_index + 1, &templates_[i].label, similarity})};
    }
    history_[frame_count_ % history_.size()] = std::move(best_hypothesis);
  }

  MatchPath find_best_path() const override { return get_best_hypothesis(frame_count_).path; }

 private:
  struct Hypothesis {
    double score = 0;
    MatchPath path;
  };

  const Hypothesis& get_best_hypothesis(std::size_t frame_index) const {
    return history_[frame_index % history_.size()];
  }

  const std::vector<Template>& templates_;
  float threshold_;
  std::vector<DtwAligner> aligners_;
  std::vector<Hypothesis> history_;  ///< a ring buffer that spans the longest possible match
  std::size_t frame_count_ = 0;
};

// Myers and Rabiner (1981). Level l has, for each frame, the best l templates that end before it. A
// pause costs little, and any other frame that no template covers costs more than chance.
class StringDecoder : public MatchDecoder {
 public:
  StringDecoder(const std::vector<Template>& templates, std::size_t match_count)
      : templates_(templates),
        match_count_(match_count),
        features_(templates.front().frames.get_column_count()),
        chance_distance_(get_chance_distance(features_.get_column_count())) {}

  void push_frame(FloatSpan features, bool is_pause) override {
    features_.append(features);
    skip_costs_.push_back((is_pause ? 0.4F : 1.2F) * chance_distance_);
  }

  MatchPath find_best_path() const override {
    Level level(features_.get_row_count() + 1);
    level[0].cost = 0;
    // With no match_count_, the level is its own predecessor. Otherwise level 0 has no templates.
    fill_level(level, level,
               match_count_ == 0 ? make_aligners(templates_) : std::vector<DtwAligner>{});
    for (std::size_t level_index = 0; level_index < match_count_; ++level_index) {
      const Level previous_level = std::exchange(level, Level(features_.get_row_count() + 1));
      fill_level(level, previous_level, make_aligners(templates_));
    }
    if (std::isinf(level.back().cost))
      throw Error("is too short for count={} templates", match_count_);
    return level.back().path;
  }

 private:
  struct Hypothesis {
    float cost = INFINITY;
    MatchPath path;
  };
  using Level = std::vector<Hypothesis>;

  void fill_level(Level& level, const Level& previous_level,
                  std::vector<DtwAligner> aligners) const {
    const float entry_cost = 3 * chance_distance_;
    for (std::size_t frame_index = 0; frame_index < features_.get_row_count(); ++frame_index) {
      Hypothesis& best_hypothesis = level[frame_index + 1];
      best_hypothesis = {level[frame_index].cost + skip_costs_[frame_index],
                         level[frame_index].path};
      for (std::size_t i = 0; i < aligners.size(); ++i) {
        const auto [cost, start_frame] = aligners[i].push(
            features_[frame_index], {previous_level[frame_index].cost + entry_cost, frame_index});
        if (cost >= best_hypothesis.cost) continue;
        const float mean_distance = (cost - previous_level[start_frame].cost - entry_cost) /
                                    static_cast<float>(frame_index + 1 - start_frame);
        best_hypothesis = {cost, previous_level[start_frame].path.append_match(
                                     {start_frame, frame_index + 1, &templates_[i].label,
                                      1 - mean_distance / chance_distance_})};
      }
    }
  }

  const std::vector<Template>& templates_;
  std::size_t match_count_;
  RowBuffer features_;
  float chance_distance_;
  AlignedFloatVector skip_costs_;
};

// Token passing: each state holds the best path into it, and any model's last state leads to any
// model's first. Between them is a filler state, in which a pause scores as a fairly good fit.
class HmmDecoder : public MatchDecoder {
 public:
  explicit HmmDecoder(const std::vector<ClassHmm>& models) : models_(models) {
    for (const auto& [label, model] : models) tokens_.emplace_back(model.get_state_count());
  }

  void push_frame(FloatSpan features, bool is_pause) override {
    const auto feature_count = static_cast<double>(features.size());
    const double entry_cost = 4 * feature_count;
    const std::size_t frame_index = frame_count_++;
    const Token entry_token{filler_score_ - entry_cost, frame_index, filler_score_, filler_path_};
    filler_score_ -= (is_pause ? 1.1 : 2.5) * feature_count;
    for (std::size_t i = 0; i < models_.size(); ++i) {
      advance_tokens(tokens_[i], models_[i].model, entry_token, features);
      const Token& exit_token = tokens_[i].back();
      if (exit_token.score <= filler_score_) continue;
      // Relative to the mean log density of the unit Gaussian, which is -1.42 for each feature.
      const double log_likelihood_margin =
          (exit_token.score - exit_token.entry_score + entry_cost) /
              static_cast<double>(frame_index + 1 - exit_token.start_frame) +
          1.42 * feature_count;
      filler_score_ = exit_token.score;
      filler_path_ =
          exit_token.path.append_match({exit_token.start_frame, frame_index + 1, &models_[i].label,
                                        1 / (1 + std::exp(-log_likelihood_margin / 3))});
    }
  }

  MatchPath find_best_path() const override { return filler_path_; }

 private:
  struct Token {
    double score = -HUGE_VAL;
    std::size_t start_frame = 0;
    double entry_score = 0;
    MatchPath path;  ///< the matches before start_frame
  };

  static void advance_tokens(std::vector<Token>& tokens, const GaussianHmm& model,
                             const Token& entry_token, FloatSpan features) {
    for (std::size_t state = tokens.size(); state-- > 0;) {
      const Token& source = state > 0 ? tokens[state - 1] : entry_token;
      const double advance_score =
          source.score +
          (state > 0 ? std::log(model.get_transition_probability(state - 1, state)) : 0);
      const double stay_score =
          tokens[state].score + std::log(model.get_transition_probability(state, state));
      if (advance_score > stay_score) tokens[state] = source;
      tokens[state].score =
          std::max(stay_score, advance_score) + model.compute_log_density(state, features);
    }
  }

  const std::vector<ClassHmm>& models_;
  std::vector<std::vector<Token>> tokens_;  ///< for each model, for each state
  double filler_score_ = 0;
  MatchPath filler_path_;
  std::size_t frame_count_ = 0;
};

}  // namespace

std::unique_ptr<MatchDecoder> make_spot_decoder(const std::vector<Template>& templates,
                                                float threshold) {
  return std::make_unique<SpotDecoder>(templates, threshold);
}

std::unique_ptr<MatchDecoder> make_string_decoder(const std::vector<Template>& templates,
                                                  std::size_t match_count) {
  return std::make_unique<StringDecoder>(templates, match_count);
}

std::unique_ptr<MatchDecoder> make_hmm_decoder(const std::vector<ClassHmm>& models) {
  return std::make_unique<HmmDecoder>(models);
}

}  // namespace earmark
