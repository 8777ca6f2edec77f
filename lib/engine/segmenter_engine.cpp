// The engine of `audiosegmenter` and `earmark segment`.
#include "engine/segmenter_engine.hpp"

#include "spectrum/spectrum_settings.hpp"

namespace earmark {

SettingsTable<SegmenterSettings> SegmenterSettings::make_table() {
  using S = SegmenterSettings;
  ParameterSpec model_parameter = make_model_parameter("");
  model_parameter.help += ", to give each segment one class";
  return {
      &S::change_detector,
      {&S::model, model_parameter},
      {&S::channel, make_channel_parameter()},
      {&S::lookahead, make_lookahead_parameter()},
  };
}

SegmenterEngine::SegmenterEngine(SharedModel model, const SegmenterSettings& settings)
    : LabelEngine(model ? get_sample_rate_hz(model->get_recipe()) : 16000, settings.channel),
      model_(std::move(model)),
      detector_settings_(settings.change_detector) {
  if (model_) labels_ = Labeller(model_, {}).get_labels();
}

void SegmenterEngine::update_settings(const SegmenterSettings& settings) {
  detector_settings_.threshold = settings.change_detector.threshold;
  if (detector_) detector_->set_threshold(detector_settings_.threshold);
}

Duration SegmenterEngine::get_max_delay() const {
  return get_input_latency() + (extractor_ ? extractor_->get_latency() : Duration{}) +
         detector_->get_delay();
}

void SegmenterEngine::start_range() {
  if (get_feature_format().kind == FeatureKind::audio) {
    extractor_.emplace(ChangeDetector::make_feature_recipe(static_cast<double>(get_rate_hz())),
                       Weights{}, FeatureKind::audio, FeatureKind::frames);
    detector_ = std::make_unique<ChangeDetector>(detector_settings_,
                                                 extractor_->get_format(FeatureKind::frames));
  } else {
    if (model_) throw Error("model requires audio input, but the input is features");
    extractor_.reset();
    detector_ =
        std::make_unique<ChangeDetector>(detector_settings_, get_feature_format().row_format, 1e-6);
  }
  if (model_) score_averager_.emplace(model_);
  current_segment_ = {{}, {}, unclassified_label, 1};
  reset_range_state();
  collect_segments({});
}

void SegmenterEngine::analyse_values(FloatSpan values) {
  if (score_averager_) score_averager_->push(values);
  if (extractor_) extractor_->push(values);
  detector_->push(extractor_ ? extractor_->get_output(FeatureKind::frames) : values, changes_);
  collect_segments(detector_->get_finalised_time());
}

void SegmenterEngine::finish_range() {
  if (score_averager_) score_averager_->drain();
  if (extractor_) {
    extractor_->drain();
    detector_->push(extractor_->get_output(FeatureKind::frames), changes_);
  }
  detector_->drain(changes_);
  // The last segment extends past the end of the input, to include the last, partial clip.
  changes_.push_back({get_range_duration() + std::chrono::minutes{1}, 1});
  collect_segments({});
}

void SegmenterEngine::collect_segments(Duration finalised_position) {
  std::vector<Segment> ended_segments;
  for (const auto& [position, confidence] : std::exchange(changes_, {})) {
    ended_segments.push_back(extend_current_segment(position));
    current_segment_ = {position, position, unclassified_label, confidence};
    if (score_averager_) score_averager_->reset_scores();
  }
  // A segment after a change lasts at least min-length, so its label need not come from its first
  // clip.
  if (score_averager_ && current_segment_.start > Duration{}) {
    Segment shortest_segment = current_segment_;
    shortest_segment.end = current_segment_.start + detector_settings_.min_length;
    score_averager_->assign_label(shortest_segment);
  }
  add_segments(ended_segments, extend_current_segment(finalised_position));
}

const Segment& SegmenterEngine::extend_current_segment(Duration end_position) {
  current_segment_.end = std::max(end_position, current_segment_.start);
  if (score_averager_) score_averager_->assign_label(current_segment_);
  return current_segment_;
}

}  // namespace earmark
