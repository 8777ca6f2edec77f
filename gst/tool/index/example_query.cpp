// Reads the example of `earmark search --like`.
#include "tool/index/example_query.hpp"

#include <deque>

#include "base/text.hpp"
#include "engine/feature_engine.hpp"
#include "formats/time_format.hpp"
#include "tool/input/inputs.hpp"
#include "tool/output/console.hpp"

namespace earmark::tool {
namespace {

// All models share one pass, since a pipe can be read only once.
void extract_excerpt_signatures(InputPass& pass, const Excerpt& excerpt,
                                const std::vector<SharedModel>& models,
                                std::vector<SignatureExtractor>& signature_extractors) {
  std::deque<FeatureEngine> engines;
  std::vector<Engine*> engine_pointers;
  for (const SharedModel& model : models) {
    const auto push_rows = [&signature_extractor = signature_extractors[engines.size()]](
                               const FeatureExtractor& extractor) {
      signature_extractor.push_spectra(extractor.get_output(FeatureKind::spectrum),
                                       extractor.get_format(FeatureKind::spectrum).column_count);
      signature_extractor.push_clips(extractor.get_output(FeatureKind::clips));
    };
    engine_pointers.push_back(&engines.emplace_back(model->get_inference_recipe(),
                                                    model->get_weights(), FeatureKind::clips,
                                                    pass.get_channel_number(), push_rows));
  }
  const Duration duration = std::min<Duration>(excerpt.duration, SimilarityQuery::max_duration);
  pass.select_time_range(excerpt.start, duration);
  pass.feed_engines(engine_pointers);
  if (engines.front().get_duration() == Duration{})
    throw Error("has no audio from {} to {}", format_timestamp(excerpt.start),
                format_timestamp(excerpt.start + duration));
  if (duration < excerpt.duration && pass.has_passed_time_range()) {
    console::print_error(fmt::format("{}: the example is truncated to {} s", pass.get_input().name,
                                     SimilarityQuery::max_duration.count()));
  }
}

}  // namespace

Excerpt Excerpt::parse_text(const std::string& text) {
  const std::size_t at_sign_index = text.rfind('@');
  std::error_code ignored_error;
  if (at_sign_index == std::string::npos || std::filesystem::exists(text, ignored_error) ||
      (media::Location(text).is_url() && text.find('/', at_sign_index) != std::string::npos))
    return {text};
  const auto time_fields = split_and_trim(text.substr(at_sign_index + 1), '-');
  if (time_fields.size() != 2)
    throw Error("--like is {:?}, but must be FILE or FILE@START-END", text);
  const Duration start = parse_time(time_fields[0]);
  if (parse_time(time_fields[1]) <= start)
    throw Error("--like has end={}, which is not after start={}", time_fields[1], time_fields[0]);
  return {text.substr(0, at_sign_index), start, parse_time(time_fields[1]) - start};
}

std::vector<SimilarityQuery> read_example_queries(const Excerpt& excerpt,
                                                  const TrackOptions& options,
                                                  const std::vector<SharedModel>& models,
                                                  Duration searched_duration) {
  const TrackSelection selection(options);
  if (selection.selects_multiple())
    throw Error("--track=each and --channel=each cannot be used with --like");
  const Input input = make_input(excerpt.location);
  std::vector<SignatureExtractor> signature_extractors;
  signature_extractors.reserve(models.size());
  for (const SharedModel& model : models) signature_extractors.emplace_back(model, true);
  std::string error_message;
  bool has_signature = false;
  try {
    selection.read_passes(
        input,
        [&](InputPass& pass) {
          extract_excerpt_signatures(pass, excerpt, models, signature_extractors);
          has_signature = true;
        },
        [&](const std::string& message) { error_message = message; }, [](double /*fraction*/) {});
  } catch (const Error& error) {
    error_message = error.what();
  }
  if (!has_signature) throw Error("{}: {}", input.name, error_message);
  if (!error_message.empty())
    console::print_error(fmt::format("{}: {}", input.name, error_message));
  std::vector<SimilarityQuery> queries;
  queries.reserve(models.size());
  for (SignatureExtractor& extractor : signature_extractors)
    queries.emplace_back(std::move(extractor), searched_duration);
  return queries;
}

}  // namespace earmark::tool
