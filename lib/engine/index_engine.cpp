// The engine of `earmark index`.
#include "engine/index_engine.hpp"

namespace earmark {
namespace {

Labeller make_detail_labeller(const SharedModel& model) { return {model, {.detail = true}}; }

RowFormat get_spectrum_format(const Model& model) {
  return FeatureExtractor(model.get_recipe(), model.get_weights(), FeatureKind::audio,
                          FeatureKind::spectrum)
      .get_format(FeatureKind::spectrum);
}

GridAligner make_aligner(RowFormat format) {
  return {format.column_count, 1 / to_seconds(format.hop)};
}

}  // namespace

IndexEngine::IndexEngine(SharedModel model, const ClassifierSettings& settings)
    : ClassifierEngine(std::move(model), settings),
      detail_labeller_(make_detail_labeller(get_model())),
      signature_extractor_(get_model()),
      spectrum_format_(get_spectrum_format(*get_model())),
      spectrum_aligner_(make_aligner(spectrum_format_)),
      clip_aligner_(make_aligner(get_model()->get_clip_format())) {}

void IndexEngine::start_range() {
  ClassifierEngine::start_range();
  is_draining_ = false;
  tone_detector_ = std::make_unique<ToneDetector>(get_rate_hz(), get_model()->get_clip_format());
  detail_labeller_ = make_detail_labeller(get_model());
  spectrum_aligner_.start_range();
  clip_aligner_.start_range();
}

void IndexEngine::finish_range() {
  is_draining_ = true;
  ClassifierEngine::finish_range();
  detail_labeller_.drain(detail_output_);
  collect_detail_segments();
}

void IndexEngine::consume_rows(const FeatureExtractor& extractor) {
  ClassifierEngine::consume_rows(extractor);
  detail_labeller_.push(
      tone_detector_->add_tone_columns(extractor.get_output(FeatureKind::audio),
                                       extractor.get_output(FeatureKind::clips), is_draining_),
      detail_output_);
  collect_detail_segments();
  spectrum_aligner_.push_rows(
      extractor.get_output(FeatureKind::spectrum), *this, [&](FloatSpan rows) {
        signature_extractor_.push_spectra(rows, spectrum_format_.column_count);
      });
  clip_aligner_.push_rows(extractor.get_output(FeatureKind::clips), *this,
                          [&](FloatSpan rows) { signature_extractor_.push_clips(rows); });
}

void IndexEngine::collect_detail_segments() {
  detail_output_.clear_decisions();
  for (const Segment& segment : std::exchange(detail_output_.segments, {})) {
    const auto [start, end] = to_timestamps(segment.start, segment.end);
    const Duration last_end = detail_segments_.empty() ? start : detail_segments_.back().end;
    if (end > std::max(start, last_end))
      detail_segments_.push_back(
          {std::max(start, last_end), end, segment.label, segment.confidence});
  }
}

}  // namespace earmark
