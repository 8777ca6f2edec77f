// Finds the segments of an index by their labels, or by their similarity to an example.
#pragma once

#include "tool/index/example_query.hpp"
#include "tool/index/label_query.hpp"
#include "tool/index/path_filter.hpp"
#include "tool/index/search_results.hpp"
#include "tool/index/stream_log.hpp"

namespace earmark::tool {

struct QueryOptions {
  std::optional<std::string> label_list;
  bool selects_only_events = false;
  Duration min_duration{};
  Duration max_duration{};  ///< 0 for no limit
  double min_confidence = 0;
  PathFilter path_filter;
  DateFilter date_filter;
  std::optional<std::string> example;
  std::optional<std::size_t> max_result_count;  ///< 0 for no limit

  static SettingsTable<QueryOptions> make_table();
};

/// Its results point to its records, so it must outlive them.
class IndexSearcher {
 public:
  IndexSearcher(IndexFile& index_file, const QueryOptions& options);

  /// CSV of the files that have an error or are offline.
  std::string format_file_errors() const;
  /// The results are sorted by path and time.
  std::vector<SearchResult> search_by_label();
  /// The results are sorted by descending similarity, which is their `confidence`.
  std::vector<SearchResult> search_by_example(const Excerpt& excerpt,
                                              const TrackOptions& track_options);

 private:
  std::size_t get_max_result_count(std::size_t default_count) const;
  bool has_selected_duration(const Segment& segment) const;
  /// Reads the days of the monitored streams, with only the selected segments.
  std::vector<FileRecord> read_stream_days();
  /// The segments that pass the label and duration filters, sorted by start.
  std::vector<Segment> read_selected_segments(const TrackRecord& track);
  std::vector<Segment> read_selected_events(const TrackRecord& track);
  bool is_event_selected(const Segment& event) const;
  /// Accepts a match whose midpoint is in a selected segment or event, and gives it that label.
  SimilarityQuery::MatchFilter make_match_filter(const TrackRecord& track);
  /// The distinct models behind the records' signatures, or else the default model.
  std::vector<SharedModel> find_network_models();
  void report_files_without_tones() const;
  void report_files_without_events(bool has_stored_events) const;
  /// The labels of both the files and the streams.
  std::set<std::string> read_indexed_labels(ResultTier tier);
  void report_no_results();

  IndexFile& index_file_;
  QueryOptions options_;
  std::vector<FileRecord> records_;
  std::vector<FileRecord> stream_days_;
  LabelQuery labels_;
  bool includes_details_ = false;
  bool includes_events_ = false;
};

}  // namespace earmark::tool
