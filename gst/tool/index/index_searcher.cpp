// Finds the segments of an index by their labels, or by their similarity to an example.
#include "tool/index/index_searcher.hpp"

#include <fmt/ranges.h>

#include <set>

#include "base/algorithms.hpp"
#include "engine/event_engine.hpp"
#include "tool/index/analysis_config.hpp"
#include "tool/output/console.hpp"

namespace earmark::tool {
namespace {

constexpr std::size_t default_ranked_result_count = 20;

/// `segments` are sorted by start, and may be nested. After each inner segment, this adds the rest
/// of the outer one, so that the last segment to start before a time is the innermost there.
std::vector<Segment> flatten_segments(const std::vector<Segment>& segments) {
  std::vector<Segment> flattened;
  for (const Segment& segment : segments) {
    const std::optional outer_segment =
        flattened.empty() ? std::nullopt : std::optional(flattened.back());
    flattened.push_back(segment);
    if (outer_segment && outer_segment->end > segment.end)
      flattened.push_back({segment.end, outer_segment->end, outer_segment->label});
  }
  return flattened;
}

std::vector<Segment> merge_by_start(std::vector<Segment> segments, std::vector<Segment> details) {
  std::ranges::move(details, std::back_inserter(segments));
  std::ranges::stable_sort(segments, {}, &Segment::start);
  return segments;
}

/// `segments` are sorted by start. Returns the last to start by `time`, or null unless it covers
/// it.
const Segment* find_segment_at(const std::vector<Segment>& segments, Duration time) {
  const auto next_segment = std::ranges::upper_bound(segments, time, {}, &Segment::start);
  return next_segment == segments.begin() || next_segment[-1].end <= time ? nullptr
                                                                          : &next_segment[-1];
}

}  // namespace

SettingsTable<QueryOptions> QueryOptions::make_table() {
  using namespace std::chrono_literals;
  using S = QueryOptions;
  return {
      {"label", &S::label_list,
       "Only these labels, with commas between; speech-over-music, tone and sound events are among "
       "them"},
      {"events", &S::selects_only_events, "Only sound events: all of them, or those of --label"},
      {"min-duration",
       &S::min_duration,
       {0s, 1'000'000'000s},
       "Only segments of this length or more"},
      {"max-duration",
       &S::max_duration,
       {0s, 1'000'000'000s},
       "Only segments of this length or less; 0 is no limit"},
      {"min-confidence",
       &S::min_confidence,
       {0, 1},
       "Only results of this confidence or more, which with --like is the similarity"},
      &S::path_filter,
      &S::date_filter,
      {"like", &S::example, "Rank the matches for the example FILE, or FILE@START-END"},
      {"limit",
       &S::max_result_count,
       {0, 1'000'000'000},
       "Maximum number of results; 0 is no limit",
       0,
       fmt::format("0, or with --like {}", default_ranked_result_count)},
  };
}

IndexSearcher::IndexSearcher(IndexFile& index_file, const QueryOptions& options)
    : index_file_(index_file),
      options_(options),
      records_(options.date_filter.is_set()
                   ? std::vector<FileRecord>{}
                   : options.path_filter.select_records(index_file.read_records())),
      labels_(index_file, options.label_list, options.selects_only_events) {
  if (!options.label_list && !options.selects_only_events) return;
  index_file.set_label_filter(
      [labels = labels_](std::string_view label) { return labels.has_label(std::string(label)); });
  const bool includes_tone = labels_.is_class_selected(tone_label, true);
  includes_details_ = includes_tone || labels_.is_class_selected(speech_over_music_label, true);
  if (includes_tone) report_files_without_tones();

  const std::set<std::string> event_labels = read_indexed_labels(ResultTier::events);
  for (const std::string& label : event_labels) {
    includes_events_ |= labels_.is_event_selected(label);
    if (labels_.has_label(label) && !labels_.is_event_selected(label))
      console::print_error(
          fmt::format("{} is both a class and a sound event: add --events for the events", label));
  }
  if (labels_.selects_events()) report_files_without_events(!event_labels.empty());
}

void IndexSearcher::report_files_without_events(bool has_stored_events) const {
  if (!has_stored_events && index_file_.count_files_by_event_config().empty()) {
    // Any other label is more likely to be a misspelt class.
    if (options_.selects_only_events ||
        std::ranges::any_of(
            load_event_model(default_event_model_name)->get_classes(),
            [&](const std::string& label) { return labels_.is_event_selected(label); }))
      console::print_error(
          "the index has no sound events: add them with index --events, or monitor --events");
    return;
  }
  std::size_t file_count = 0;
  std::size_t unanalysed_count = 0;
  for (const FileRecord& record : records_) {
    if (record.tracks.empty()) continue;
    ++file_count;
    unanalysed_count += record.event_config ? 0 : 1;
  }
  if (unanalysed_count > 0)
    console::print_error(fmt::format("sound events are not indexed in {} of {}: see index --events",
                                     unanalysed_count, format_count(file_count, "file")));
}

void IndexSearcher::report_files_without_tones() const {
  const auto file_count = std::ranges::count_if(records_, [](const FileRecord& record) {
    return !record.tracks.empty() && !record.config->has_tones;
  });
  if (file_count > 0)
    console::print_error(
        fmt::format("a release that did not detect tones indexed {}: see index --upgrade",
                    format_count(file_count, "file")));
}

std::vector<SharedModel> IndexSearcher::find_network_models() {
  std::vector<SharedModel> models;
  for (const FileRecord& record : records_) {
    if (record.tracks.empty()) continue;
    const SharedNetwork network = index_file_.find_network(record.config->network_hash);
    if (network && std::ranges::count(models, network->model) == 0)
      models.push_back(network->model);
  }
  if (models.empty()) models.push_back(load_model("default"));
  return models;
}

std::string IndexSearcher::format_file_errors() const {
  std::string text = "file,fault\n";
  for (const FileRecord& record : records_) {
    if (record.error.empty() && !record.is_offline) continue;
    text += fmt::format("{},{}\n", escape_csv_field(record.path),
                        escape_csv_field(record.is_offline ? "out of reach" : record.error));
  }
  return text;
}

std::vector<SearchResult> IndexSearcher::search_by_label() {
  const std::size_t max_result_count = get_max_result_count(0);
  std::vector<SearchResult> results;
  const auto add_results = [&](const FileRecord& record, const TrackRecord& track,
                               std::vector<Segment> segments, std::vector<Segment> events) {
    const auto add_tier = [&](std::vector<Segment>& rows, ResultTier tier) {
      for (Segment& row : rows) {
        if (row.confidence >= options_.min_confidence)
          results.push_back({&record, &track, std::move(row), tier});
      }
      return std::ssize(results);
    };
    const auto first_index = std::ssize(results);
    const auto first_event_index = add_tier(segments, ResultTier::classes);
    add_tier(events, ResultTier::events);
    std::ranges::inplace_merge(results.begin() + first_index, results.begin() + first_event_index,
                               results.end(), {},
                               [](const SearchResult& result) { return result.segment.start; });
    results.resize(std::min(results.size(), max_result_count));
  };
  stream_days_ = read_stream_days();
  for (const FileRecord& record : records_) {
    for (const TrackRecord& track : record.tracks) {
      if (results.size() == max_result_count) return results;
      add_results(record, track, read_selected_segments(track), read_selected_events(track));
    }
  }
  for (FileRecord& day : stream_days_) {
    TrackRecord& track = day.tracks.front();
    add_results(day, track, merge_by_start(std::move(track.segments), std::move(track.details)),
                std::move(track.events));
  }
  if (results.empty()) report_no_results();
  return results;
}

std::vector<FileRecord> IndexSearcher::read_stream_days() {
  const auto is_selected = [&](const Segment& segment, bool is_detail) {
    return has_selected_duration(segment) && labels_.is_class_selected(segment.label, is_detail);
  };
  StreamLog::EventFilter event_filter;
  if (includes_events_) event_filter = std::bind_front(&IndexSearcher::is_event_selected, this);
  return options_.path_filter.select_records(
      StreamLog(index_file_).read_days(options_.date_filter, is_selected, event_filter));
}

bool IndexSearcher::has_selected_duration(const Segment& segment) const {
  const Duration duration = segment.end - segment.start;
  return duration >= options_.min_duration &&
         (options_.max_duration == Duration{} || duration <= options_.max_duration);
}

std::vector<SearchResult> IndexSearcher::search_by_example(const Excerpt& excerpt,
                                                           const TrackOptions& track_options) {
  const Duration searched_duration = sum_values(records_, &FileRecord::get_total_duration);
  const std::vector<SharedModel> models = find_network_models();
  const auto queries = read_example_queries(excerpt, track_options, models, searched_duration);
  const std::size_t max_result_count = get_max_result_count(default_ranked_result_count);
  double min_similarity = options_.min_confidence;
  std::size_t skipped_file_count = 0;
  std::vector<SearchResult> results;
  const auto truncate_to_top_results = [&] {
    std::ranges::stable_sort(results, std::greater{},
                             [](const SearchResult& result) { return result.segment.confidence; });
    if (results.size() < max_result_count) return;
    results.resize(max_result_count);
    min_similarity = results.back().segment.confidence;
  };
  for (const FileRecord& record : records_) {
    if (record.tracks.empty()) continue;
    const SharedNetwork network = index_file_.find_network(record.config->network_hash);
    if (!network) {
      ++skipped_file_count;
      continue;
    }
    const SimilarityQuery& query =
        queries[std::ranges::find(models, network->model) - models.begin()];
    for (const TrackRecord& track : record.tracks) {
      for (Segment& match : query.find_matches(index_file_.read_signature(track), min_similarity,
                                               make_match_filter(track))) {
        const ResultTier tier = includes_events_ && labels_.is_event_selected(match.label)
                                    ? ResultTier::events
                                    : ResultTier::classes;
        results.push_back({&record, &track, std::move(match), tier});
      }
    }
    if (results.size() / 2 >= max_result_count) truncate_to_top_results();
  }
  truncate_to_top_results();
  if (skipped_file_count > 0)
    console::print_error(fmt::format(
        "{} {} indexed by another network, which the index does not have; such files are skipped "
        "until they are indexed again",
        format_count(skipped_file_count, "file"), skipped_file_count == 1 ? "was" : "were"));
  if (results.empty()) report_no_results();
  return results;
}

std::size_t IndexSearcher::get_max_result_count(std::size_t default_count) const {
  const std::size_t count = options_.max_result_count.value_or(default_count);
  return count > 0 ? count : SIZE_MAX;
}

std::vector<Segment> IndexSearcher::read_selected_segments(const TrackRecord& track) {
  if (!labels_.selects_classes()) return {};
  std::vector<Segment> segments = index_file_.read_segments(track);
  if (includes_details_)
    segments = merge_by_start(std::move(segments), index_file_.read_details(track));
  std::erase_if(segments, [&](const Segment& segment) { return !has_selected_duration(segment); });
  return segments;
}

std::vector<Segment> IndexSearcher::read_selected_events(const TrackRecord& track) {
  if (!includes_events_) return {};
  std::vector<Segment> events = index_file_.read_events(track);
  std::erase_if(events, [&](const Segment& event) { return !is_event_selected(event); });
  return events;
}

bool IndexSearcher::is_event_selected(const Segment& event) const {
  return has_selected_duration(event) && labels_.is_event_selected(event.label);
}

SimilarityQuery::MatchFilter IndexSearcher::make_match_filter(const TrackRecord& track) {
  // Events of different labels overlap, so each label has a list. The classes' list is the last.
  return [this, &track, lists = std::vector<std::vector<Segment>>{}](Segment& match) mutable {
    if (lists.empty()) {
      std::map<std::string, std::vector<Segment>> events_by_label;
      for (const Segment& event : read_selected_events(track))
        events_by_label[event.label].push_back(event);
      for (auto& [label, events] : events_by_label) lists.push_back(std::move(events));
      lists.push_back(flatten_segments(read_selected_segments(track)));
    }
    match.end = std::min(match.end, track.duration);
    for (const std::vector<Segment>& segments : lists) {
      if (const Segment* segment = find_segment_at(segments, (match.start + match.end) / 2)) {
        match.label = segment->label;
        return true;
      }
    }
    return false;
  };
}

std::set<std::string> IndexSearcher::read_indexed_labels(ResultTier tier) {
  std::set<std::string> indexed_labels;
  for (const auto& labels :
       {index_file_.read_labels(tier), StreamLog(index_file_).read_labels(tier)})
    indexed_labels.insert(labels.begin(), labels.end());
  return indexed_labels;
}

void IndexSearcher::report_no_results() {
  std::string message = "nothing was found";
  const auto append_labels = [&](ResultTier tier, const char* prefix) {
    if (const auto labels = read_indexed_labels(tier); !labels.empty())
      message += fmt::format("; {} {}", prefix, fmt::join(labels, ", "));
  };
  if (options_.label_list) {
    append_labels(ResultTier::classes, "the index has");
    append_labels(ResultTier::events, "its sound events are");
  }
  console::print_error(message);
}

}  // namespace earmark::tool
