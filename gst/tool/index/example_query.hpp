// Reads the example of `earmark search --like`.
#pragma once

#include "engine/model_loader.hpp"
#include "search/similarity_query.hpp"
#include "tool/input/track_selection.hpp"

namespace earmark::tool {

/// A time range of an input.
struct Excerpt {
  std::string location;
  Duration start{};
  Duration duration = Duration::max();

  /// Parses FILE or FILE@START-END. An @ in an existing file's name is part of that name.
  static Excerpt parse_text(const std::string& text);
};

/// Decodes `excerpt`, up to SimilarityQuery::max_duration. Returns a query for each of `models`.
/// Throws if it has no audio.
std::vector<SimilarityQuery> read_example_queries(const Excerpt& excerpt,
                                                  const TrackOptions& options,
                                                  const std::vector<SharedModel>& models,
                                                  Duration searched_duration);

}  // namespace earmark::tool
