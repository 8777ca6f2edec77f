// `earmark search --db FILE` finds segments in an index.
#include "tool/index/index_searcher.hpp"
#include "tool/input/inputs.hpp"
#include "tool/output/console.hpp"

namespace earmark::tool {
namespace {

struct SearchOptions {
  std::string index_path;
  QueryOptions query;
  bool lists_file_errors = false;
  ResultOptions results;
  TrackOptions example_tracks;

  static SettingsTable<SearchOptions> make_table() {
    using S = SearchOptions;
    return {
        {"db", &S::index_path, "The index (required)"},
        &S::query,
        {"faults", &S::lists_file_errors, "List the files that have errors instead, as CSV"},
        &S::results,
        &S::example_tracks,
    };
  }
};

bool run_search(const Arguments& arguments) {
  const auto options = parse_settings<SearchOptions>(arguments.options);
  if (!options.query.example)
    arguments.reject_options(describe_settings<TrackOptions>(), "requires --like");
  if (options.query.example)
    arguments.reject_options(describe_settings<DateFilter>(), "cannot be used with --like");
  require_option("db", options.index_path);
  IndexFile index_file(options.index_path, false);
  if (options.lists_file_errors) {
    console::print_result(IndexSearcher(index_file, options.query).format_file_errors());
    return true;
  }

  OutputPolicy policy(options.results.output, arguments);
  const auto excerpt = options.query.example
                           ? std::optional(Excerpt::parse_text(*options.query.example))
                           : std::nullopt;
  if (excerpt) policy.add_input(make_input(excerpt->location).location.get_target());
  // The transaction ends before the output, which may block on a pipe, so that writers can proceed.
  std::unique_ptr<IndexSearcher> searcher;
  std::vector<SearchResult> results;
  index_file.run_read_transaction([&] {
    searcher = std::make_unique<IndexSearcher>(index_file, options.query);
    results = excerpt ? searcher->search_by_example(*excerpt, options.example_tracks)
                      : searcher->search_by_label();
  });
  return write_search_results(std::move(results), options.results, policy);
}

const bool is_registered = register_subcommand({
    .name = "search",
    .summary = "Find segments in an index, or the matches for an example",
    .get_options = describe_options<SearchOptions>,
    .run = run_search,
});

}  // namespace
}  // namespace earmark::tool
