// Finds templates in a recording (Pohjalainen 2007, section 5.1).
#include "search/matcher.hpp"

#include <map>

#include "base/algorithms.hpp"

namespace earmark {
namespace {

constexpr double default_threshold = 0.25;
constexpr std::size_t default_state_count = 8;

bool is_pause(FloatSpan frame, float max_energy) {
  return get_row_energy(frame) <= std::max(digital_silence_energy, max_energy * db_to_power(-35));
}

MatcherSettings validate_settings(const MatcherSettings& settings) {
  if (settings.threshold && settings.method != MatchMethod::spot)
    throw Error("threshold applies only to method=spot");
  if (settings.match_count && settings.method != MatchMethod::string)
    throw Error("count applies only to method=string");
  if (settings.state_count && settings.method != MatchMethod::hmm)
    throw Error("states applies only to method=hmm");
  return settings;
}

/// Removes the pauses at the ends of each template, and its energy column.
std::vector<Template> trim_templates(std::vector<Template> templates, Duration hop) {
  for (auto& [label, frames] : templates) {
    float max_energy = 0;
    for (std::size_t n = 0; n < frames.get_row_count(); ++n)
      max_energy = std::max(max_energy, get_row_energy(frames[n]));
    std::size_t first_index = 0;
    std::size_t end_index = frames.get_row_count();
    while (first_index < end_index && is_pause(frames[first_index], max_energy)) ++first_index;
    while (first_index < end_index && is_pause(frames[end_index - 1], max_energy)) --end_index;
    if (end_index < first_index + 3)
      throw Error(
          "a template of {} is silent or too short: it has {} frames without its leading and "
          "trailing pauses, expected at least 3",
          label, end_index - first_index);
    if (hops_to_duration(end_index - first_index, hop) > Matcher::max_template_duration) {
      throw Error("a template of {} is longer than {} s", label,
                  Matcher::max_template_duration.count());
    }
    RowBuffer features(frames.get_column_count() - 1);
    for (std::size_t n = first_index; n < end_index; ++n)
      features.append(get_row_features(frames[n]));
    frames = std::move(features);
  }
  return templates;
}

StandardScaler fit_scaler(const std::vector<Template>& templates) {
  RowBuffer all_frames(templates.front().frames.get_column_count());
  for (const auto& [label, frames] : templates) all_frames.append(frames.get_values());
  return {Weights(StandardScaler::fit(all_frames.get_values(), all_frames.get_column_count())),
          all_frames.get_column_count()};
}

}  // namespace

SettingsTable<MatcherSettings> MatcherSettings::make_table() {
  using S = MatcherSettings;
  return {
      {"method",
       &S::method,
       "How templates are matched",
       {{MatchMethod::spot, "spot", "Find each occurrence of a template, by DTW"},
        {MatchMethod::string, "string",
         "Read the input as a string of templates, by level building"},
        {MatchMethod::hmm, "hmm",
         "The same, by Viterbi decoding of an HMM for each class, joined into one"}}},
      {"threshold",
       &S::threshold,
       {0, 1},
       "Similarity that spot needs: 0 is chance, 1 a copy",
       default_threshold},
      {"count",
       &S::match_count,
       {0, 100},
       "Number of templates in a string; 0 if it is not known",
       0},
      {"states", &S::state_count, {2, 64}, "States of each class's HMM", default_state_count},
  };
}

Matcher::Matcher(const MatcherSettings& settings, std::vector<Template> templates, Duration hop)
    : settings_(validate_settings(settings)),
      hop_(hop),
      templates_(trim_templates(std::move(templates), hop)),
      scaler_(fit_scaler(templates_)) {
  for (auto& [label, frames] : templates_) {
    for (std::size_t n = 0; n < frames.get_row_count(); ++n) scaler_.transform(frames.get_row(n));
  }
  if (settings_.method == MatchMethod::hmm) train_models();
}

void Matcher::train_models() {
  const std::size_t state_count = settings_.state_count.value_or(default_state_count);
  std::map<std::string, std::vector<RowBuffer>> sequences_by_label;
  for (const auto& [label, frames] : templates_) sequences_by_label[label].push_back(frames);
  for (const auto& [label, sequences] : sequences_by_label) {
    // No state can be skipped, so one that no template reaches would stay untrained.
    const std::size_t frame_count =
        std::ranges::max_element(sequences, {}, &RowBuffer::get_row_count)->get_row_count();
    if (frame_count < state_count) {
      throw Error("the longest template of {} has {} frames, fewer than states={}", label,
                  frame_count, state_count);
    }
    models_.push_back({label, GaussianHmm(sequences, {state_count, HmmTopology::left_to_right})});
  }
}

std::unique_ptr<MatchDecoder> Matcher::make_decoder() const {
  if (settings_.method == MatchMethod::hmm) return make_hmm_decoder(models_);
  if (settings_.method == MatchMethod::string)
    return make_string_decoder(templates_, settings_.match_count.value_or(0));
  return make_spot_decoder(templates_,
                           static_cast<float>(settings_.threshold.value_or(default_threshold)));
}

MatchStream::MatchStream(const Matcher& matcher)
    : matcher_(matcher),
      decoder_(matcher.make_decoder()),
      lookahead_frame_count_(matcher.settings_.method == MatchMethod::spot
                                 ? 0
                                 : duration_to_hops_ceil(pause_lookahead, matcher.hop_)),
      frame_(matcher.templates_.front().frames.get_column_count() + 1) {}

void MatchStream::push_frames(FloatSpan frames) {
  frame_count_ += frames.size() / frame_.size();
  if (matcher_.settings_.method == MatchMethod::string &&
      hops_to_duration(frame_count_, matcher_.hop_) > Matcher::max_string_duration) {
    throw Error("exceeds the limit of {} s for --method string: try --method hmm",
                Matcher::max_string_duration.count());
  }
  for_each_row(frames, frame_.size(), [&](FloatSpan frame) {
    max_energy_ = std::max(max_energy_, get_row_energy(frame));
    queued_values_.insert(queued_values_.end(), frame.begin(), frame.end());
    if (queued_values_.size() > lookahead_frame_count_ * frame.size()) decode_oldest_frame();
  });
}

std::vector<Segment> MatchStream::finish_matches() {
  while (!queued_values_.empty()) decode_oldest_frame();
  return transform_to<std::vector<Segment>>(
      decoder_->find_best_path().get_matches(), [&](const FrameMatch& match) {
        return Segment{hops_to_duration(match.start_frame, matcher_.hop_),
                       hops_to_duration(match.end_frame, matcher_.hop_), *match.label,
                       std::clamp(match.confidence, 0.0, 1.0)};
      });
}

void MatchStream::decode_oldest_frame() {
  const auto frame_end = queued_values_.begin() + std::ssize(frame_);
  std::copy(queued_values_.begin(), frame_end, frame_.begin());
  queued_values_.erase(queued_values_.begin(), frame_end);
  matcher_.scaler_.transform(std::span(frame_).first(frame_.size() - 1));
  decoder_->push_frame(get_row_features(frame_), is_pause(frame_, max_energy_));
}

}  // namespace earmark
