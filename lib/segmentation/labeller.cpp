// Classifies a stream's clips with a model, and smooths the results into labelled segments.
#include "segmentation/labeller.hpp"

namespace earmark {
namespace {

// A provisional decision has no look-ahead, so its transition penalty is lower, to react sooner.
constexpr float online_penalty_fraction = 0.25F;
// Added to each probability, to bound the influence of one overconfident prediction.
constexpr float probability_epsilon = 1e-3F;
constexpr float division_epsilon = 1e-20F;
// A shorter silence between two sounds is a pause, and takes the label of the sound.
constexpr double min_silence_seconds = 0.9;

// Delayed heads need little smoothing, but their model's causal heads still need this much.
constexpr float min_causal_head_penalty = 0.5F;

float compute_online_penalty(const Model& model, float final_penalty) {
  const float min_penalty = model.get_prediction_delay_clips() > 0 ? min_causal_head_penalty : 0;
  return std::min(final_penalty, std::max(online_penalty_fraction * final_penalty, min_penalty));
}

// The last column is 1 if the clip is below the silence floor.
bool is_silent(FloatSpan clip_scores) { return clip_scores.back() != 0; }

std::vector<std::string> make_labels(const Model& model, bool has_detail) {
  auto labels = model.get_classes();
  if (has_detail) {
    if (!model.has_music_head() || find_label_index(labels, speech_label) == labels.size()) {
      throw Error(
          "detail=true requires a model with a speech class and music.* tensors, such as "
          "model=default");
    }
    labels.emplace_back(speech_over_music_label);
  }
  if (find_label_index(labels, silence_label) == labels.size()) labels.emplace_back(silence_label);
  if (has_detail && find_label_index(labels, tone_label) == labels.size())
    labels.emplace_back(tone_label);
  return labels;
}

}  // namespace

SettingsTable<LabellerSettings> LabellerSettings::make_table() {
  using S = LabellerSettings;
  return {
      &S::smoothing,
      {"smoother",
       &S::smoother,
       "How segments are smoothed",
       {{Smoother::hmm, "hmm", "Viterbi decoding"},
        {Smoother::median, "median", "The most frequent label within smoothing seconds"},
        {Smoother::shortest, "shortest", "No segment shorter than smoothing seconds"}}},
      {"detail", &S::detail, "Add the labels speech-over-music and tone"},
  };
}

Labeller::Labeller(std::shared_ptr<const Model> model, const LabellerSettings& settings)
    : model_(std::move(model)),
      labels_(make_labels(*model_, settings.detail)),
      silence_index_(find_label_index(labels_, silence_label)),
      hop_(model_->get_clip_format().hop),
      online_smoother_(labels_.size(), 0, 0),
      final_smoother_(online_smoother_),
      log_likelihoods_(labels_.size()),
      queued_scores_(labels_.size() + 1) {
  if (settings.detail) {
    speech_index_ = find_label_index(labels_, speech_label);
    const std::size_t tone_index = find_label_index(labels_, tone_label);
    tone_states_ = ToneStateQueue({.label_index = tone_index,
                                   .is_model_class = tone_index < model_->get_classes().size(),
                                   .wins_ties = settings.smoother != Smoother::hmm});
    tone_scores_.resize(queued_scores_.get_column_count());
    tone_scores_[tone_index] = 1;
  }
  if (settings.smoother != Smoother::hmm) {
    label_filter_.emplace(settings.smoother == Smoother::median ? LabelFilter::Rule::median
                                                                : LabelFilter::Rule::min_duration);
  }
  update_settings(settings.smoothing);
}

void Labeller::update_settings(const SmoothingSettings& settings) {
  // `strength` is a transition penalty for hmm, and a window length in seconds otherwise.
  const auto [strength, max_delay, silence_floor_db] =
      settings.resolve_defaults(model_->get_recipe());
  const std::size_t max_delay_clips = duration_to_hops_ceil(max_delay, hop_);
  silence_floor_power_ = db_to_power(silence_floor_db);
  transition_penalty_ = static_cast<float>(strength);
  online_penalty_ = compute_online_penalty(*model_, transition_penalty_);
  online_smoother_.update_settings(online_penalty_, 0);
  final_smoother_.update_settings(transition_penalty_, max_delay_clips);
  const std::size_t max_queued_clips = max_delay_clips + model_->get_prediction_delay_clips() + 1;
  queued_scores_.reserve(max_queued_clips);
  if (tone_states_) tone_states_->reserve(max_queued_clips);
  // The model's max-delay is meant for the HMM, so only an explicit one limits the label filter.
  const std::size_t window_clips = duration_to_hops_ceil(from_seconds(strength), hop_);
  if (label_filter_)
    label_filter_->update_settings(window_clips,
                                   settings.max_delay ? max_delay_clips : window_clips);
}

void Labeller::push(FloatSpan clips, Output& output) {
  const std::size_t delay_clips = model_->get_prediction_delay_clips();
  const std::size_t model_column_count = model_->get_clip_format().column_count;
  const std::size_t extra_column_count = tone_states_ ? tone_column_count : 0;
  for_each_row(clips, model_column_count + extra_column_count, [&](FloatSpan row) {
    // The model ignores the last column of its input, which is the energy or a tone column.
    const FloatSpan clip = row.first(model_column_count);
    const auto clip_scores = queued_scores_.append_zero_rows();
    if (get_row_energy(row) < silence_floor_power_) {
      clip_scores[silence_index_] = clip_scores.back() = 1;
    } else {
      write_scores(model_->predict(clip), clip_scores);
    }
    if (tone_states_)
      tone_states_->push(get_row_features(row).last(tone_column_count), is_silent(clip_scores),
                         smoother_input_count_);
    const bool is_tone = tone_states_ && tone_states_->is_in_audible_tone();
    add_decision(is_tone ? FloatSpan(tone_scores_) : clip_scores, output);

    if (queued_scores_.get_row_count() - smoother_input_count_ <= delay_clips) return;
    if (delay_clips > 0 && !is_silent(queued_scores_[smoother_input_count_]))
      write_scores(model_->predict_delayed(clip), queued_scores_.get_row(smoother_input_count_));
    push_next_clip_to_smoother(output);
  });
}

void Labeller::drain(Output& output) {
  if (tone_states_) tone_states_->clear_final_pause(smoother_input_count_);
  while (smoother_input_count_ < queued_scores_.get_row_count()) push_next_clip_to_smoother(output);
  extend_segments(label_filter_ ? label_filter_->drain() : final_smoother_.drain(), output);
  close_segment(output);
}

std::vector<Segment> Labeller::compute_segments(FloatSpan clips) const {
  Labeller labeller = *this;
  Output output;
  labeller.push(clips, output);
  labeller.drain(output);
  return output.segments;
}

void Labeller::write_scores(const Prediction& prediction, std::span<float> clip_scores) const {
  std::ranges::copy(prediction.class_probabilities, clip_scores.begin());
  if (!speech_index_) return;
  // The column of speech-over-music follows those of the model's classes.
  float& speech_over_music_score = clip_scores[model_->get_classes().size()];
  speech_over_music_score = clip_scores[*speech_index_] * prediction.music_probability;
  clip_scores[*speech_index_] -= speech_over_music_score;
}

std::span<float> Labeller::compute_log_likelihoods(ClipScores clip_scores,
                                                   float transition_penalty) {
  const auto hop_seconds = static_cast<float>(to_seconds(hop_));
  const std::size_t class_count = model_->get_classes().size();
  if (is_silent(clip_scores)) {
    // After min_silence_seconds, the other labels have lost just over two transition penalties.
    const auto penalty_per_second =
        static_cast<float>((2 * transition_penalty + tie_break_margin) / min_silence_seconds);
    std::ranges::fill(log_likelihoods_, -penalty_per_second * hop_seconds);
    log_likelihoods_[silence_index_] = 0;
    return log_likelihoods_;
  }
  AlignedFloatVector& scores = log_likelihoods_;
  std::copy_n(clip_scores.begin(), scores.size(), scores.begin());
  if (speech_index_) {
    // Scale speech and speech-over-music (at class_count) so that the greater equals their sum.
    // Uncertainty between the two then does not favour a third label.
    const float speech_score_sum = scores[*speech_index_] + scores[class_count];
    const float max_speech_score =
        std::max(scores[*speech_index_], scores[class_count]) + division_epsilon;
    for (const std::size_t label_index : {*speech_index_, class_count})
      scores[label_index] *= speech_score_sum / max_speech_score;
  }
  for (float& score : scores) score = hop_seconds * std::log(score + probability_epsilon);
  if (silence_index_ >= class_count) log_likelihoods_[silence_index_] = min_log_likelihood;
  return log_likelihoods_;
}

void Labeller::add_decision(ClipScores clip_scores, Output& output) {
  const auto log_likelihoods = compute_log_likelihoods(clip_scores, online_penalty_);
  if (tone_states_) tone_states_->apply_provisional_state(log_likelihoods);
  online_smoother_.push(log_likelihoods);
  const std::size_t label_index = online_smoother_.get_best_state();
  FloatSpan scores = clip_scores.first(labels_.size());
  if (!is_silent(clip_scores)) last_audible_scores_.assign(scores.begin(), scores.end());
  // During a pause, repeat the scores of the last clip that was not silent.
  if (label_index != silence_index_ && !last_audible_scores_.empty()) scores = last_audible_scores_;
  output.decisions.push_back({hops_to_duration(decision_count_, hop_),
                              hops_to_duration(decision_count_ + 1, hop_), label_index});
  output.scores.insert(output.scores.end(), scores.begin(), scores.end());
  ++decision_count_;
}

void Labeller::push_next_clip_to_smoother(Output& output) {
  const std::size_t clip_index = smoother_input_count_++;
  const auto scores = compute_log_likelihoods(queued_scores_[clip_index], transition_penalty_);
  if (tone_states_) tone_states_->apply_final_state(clip_index, scores);
  extend_segments(
      label_filter_ ? label_filter_->push(argmax(scores)) : final_smoother_.push(scores), output);
}

void Labeller::extend_segments(const std::vector<std::size_t>& label_indices, Output& output) {
  for (const std::size_t label_index : label_indices) {
    if (label_index != open_segment_.label_index) close_segment(output);
    open_segment_.label_index = label_index;
    ++open_segment_.clip_count;
    if (tone_states_ && tone_states_->confirms_first_label(label_index)) {
      ++open_segment_.score_sum;
      ++open_segment_.scored_clip_count;
    } else if (!is_silent(queued_scores_[0]) || label_index == silence_index_) {
      open_segment_.score_sum += queued_scores_[0][label_index];
      ++open_segment_.scored_clip_count;
    }
    queued_scores_.remove_first_rows(1);
    if (tone_states_) tone_states_->remove_first_clip();
    --smoother_input_count_;
  }
}

Segment Labeller::get_open_segment_prefix() const {
  const auto scored_clip_count =
      static_cast<double>(std::max<std::size_t>(open_segment_.scored_clip_count, 1));
  return {hops_to_duration(open_segment_.first_clip_index, hop_),
          hops_to_duration(open_segment_.first_clip_index + open_segment_.clip_count, hop_),
          labels_[open_segment_.label_index], open_segment_.score_sum / scored_clip_count};
}

void Labeller::close_segment(Output& output) {
  if (open_segment_.clip_count == 0) return;
  output.segments.push_back(get_open_segment_prefix());
  open_segment_ = {.first_clip_index = open_segment_.first_clip_index + open_segment_.clip_count};
}

}  // namespace earmark
