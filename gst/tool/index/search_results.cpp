// Writes the results of `earmark search` in a label format or as a playlist.
#include "tool/index/search_results.hpp"

#include "base/glib_handles.hpp"
#include "formats/labels/event_writer.hpp"
#include "formats/time_format.hpp"
#include "tool/input/inputs.hpp"
#include "tool/output/console.hpp"
#include "tool/output/label_output.hpp"

namespace earmark::tool {
namespace {

constexpr std::size_t print_buffer_size = 65536;
constexpr const char* playlist_format_name = "m3u";

std::string format_recording_name(const SearchResult& result) {
  return result.record->path + result.record->format_track_suffix(*result.track);
}

/// Extended M3U, with each segment's times in VLC's #EXTVLCOPT directives.
void print_playlist(const std::vector<SearchResult>& results) {
  std::string text = "#EXTM3U\n";
  for (const auto& [record, track, segment, tier] : results) {
    const GlibString uri(g_filename_to_uri(record->path.c_str(), nullptr, nullptr));
    if (!uri || record->start_unix_time) continue;
    text += fmt::format(
        "#EXTINF:{},{} at {} in {}\n#EXTVLCOPT:start-time={}\n#EXTVLCOPT:stop-time={}\n",
        std::llround(to_seconds(segment.end - segment.start)), sanitise_text(segment.label),
        format_timestamp(segment.start),
        sanitise_text(std::filesystem::path(record->path).filename().string()),
        format_seconds(segment.start), format_seconds(segment.end));
    if (track->track_number > 1)
      text += fmt::format("#EXTVLCOPT:audio-track={}\n", track->track_number - 1);
    text += fmt::format("{}\n", uri.get());
  }
  console::print_result(text);
}

void print_table(const std::vector<SearchResult>& results, const LabelFormatFactory& factory) {
  const bool has_dates = std::ranges::any_of(results, [](const SearchResult& result) {
    return result.record->start_unix_time.has_value();
  });
  std::unique_ptr<LabelFormat> format = factory.create_format("any");
  if (has_dates) format->add_date_field({});
  std::string text = format->format_header();
  const TrackRecord* track = nullptr;
  for (const SearchResult& result : results) {
    if (std::exchange(track, result.track) != result.track) {
      format = factory.create_format(format_recording_name(result));
      if (has_dates) format->add_date_field(result.record->start_unix_time);
    }
    format->set_tier(result.tier);
    text += format->format_segment(result.segment);
    if (text.size() <= print_buffer_size) continue;
    console::print_result(text);
    text.clear();
  }
  console::print_result(text);
}

void print_totals(const std::vector<SearchResult>& results) {
  std::map<std::string, std::pair<Duration, std::size_t>> totals;
  for (const SearchResult& result : results) {
    auto& [duration, segment_count] = totals[result.segment.label];
    duration += result.segment.end - result.segment.start;
    ++segment_count;
  }
  std::string text = "label,seconds,duration,segments\n";
  for (const auto& [label, total] : totals) {
    text += fmt::format("{},{},{},{}\n", escape_csv_field(label), format_seconds(total.first),
                        format_timestamp(total.first), total.second);
  }
  console::print_result(text);
}

/// `results` are those of one recording, sorted by start.
std::string format_label_file(std::span<const SearchResult> results,
                              const LabelFormatFactory& factory) {
  const std::string recording_name = format_recording_name(results.front());
  const Duration duration = results.front().track->duration;
  const bool has_events = std::ranges::count(results, ResultTier::events, &SearchResult::tier) > 0;
  if (has_events && factory.layout == RowLayout::partition) {
    EventWriter writer(factory, recording_name, {}, false);
    std::string text = writer.format_header();
    for (const SearchResult& result : results) text += writer.format_change({result.segment, true});
    return text + writer.format_footer({}, duration);
  }
  const auto format = factory.create_format(recording_name);
  std::string text = format->format_header();
  for (const SearchResult& result : results) {
    format->set_tier(result.tier);
    text += format->format_segment(result.segment);
  }
  if (has_events) format->set_extent({}, duration);
  return text + format->format_footer();
}

bool write_results_per_recording(std::vector<SearchResult> results, const ResultOptions& options,
                                 const OutputPolicy& policy) {
  std::ranges::stable_sort(results, {}, [](const SearchResult& result) {
    return std::tuple(result.record, result.track, result.segment.start);
  });
  std::vector<std::span<const SearchResult>> result_groups;
  std::vector<std::string> stems;
  for (auto group_begin = results.begin(), group_end = group_begin; group_begin != results.end();
       group_begin = group_end) {
    group_end = std::find_if(group_begin, results.end(), [&](const SearchResult& result) {
      return result.track != group_begin->track;
    });
    result_groups.emplace_back(group_begin, group_end);
    const std::filesystem::path path = group_begin->record->path;
    const std::string stream_prefix =
        group_begin->record->start_unix_time ? path.parent_path().stem().string() + '.' : "";
    stems.push_back(stream_prefix + path.stem().string() +
                    group_begin->record->format_track_suffix(*group_begin->track));
  }
  const std::filesystem::path output_directory = options.output_directory.value_or("");
  const LabelFormatMethod& method = find_label_format(options.format_name);
  if (output_directory.empty() && result_groups.size() > 1)
    throw Error("--format {} holds only one recording, but {} were found: give --output-dir",
                method.name, result_groups.size());

  stems = make_stems_unique(std::move(stems));
  bool success = true;
  for (std::size_t group_index = 0; group_index < result_groups.size(); ++group_index) {
    const std::string text = format_label_file(result_groups[group_index], method.factory);
    try {
      output_directory.empty()
          ? console::print_result(text)
          : OutputFile(output_directory / (stems[group_index] + '.' + method.factory.extension),
                       policy)
                .commit_bytes(text);
    } catch (const OutputExistsError& error) {
      console::print_error(error.what());
      success = false;
    }
  }
  return success;
}

}  // namespace

SettingsTable<ResultOptions> ResultOptions::make_table() {
  using S = ResultOptions;
  ParameterSpec format_parameter = get_label_format_registry().get_selector();
  format_parameter.choices.push_back({playlist_format_name, "A playlist"});
  return {
      {&S::format_name, format_parameter},
      {"output-dir", &S::output_directory, "Write a file for each recording into this directory"},
      {"totals", &S::prints_totals, "Print only the total time of each label, as CSV"},
      &S::output};
}

bool write_search_results(std::vector<SearchResult> results, const ResultOptions& options,
                          const OutputPolicy& policy) {
  if (options.prints_totals) {
    if (options.format_name.value_or("csv") != "csv" || options.output_directory)
      throw Error("--totals cannot be used with --format or --output-dir");
    print_totals(results);
    return true;
  }
  if (options.format_name == playlist_format_name) {
    if (options.output_directory)
      throw Error("--output-dir cannot be used with --format {}", playlist_format_name);
    print_playlist(results);
    return true;
  }
  const LabelFormatFactory& factory = find_label_format(options.format_name).factory;
  if (!factory.supports_multiple_files || options.output_directory)
    return write_results_per_recording(std::move(results), options, policy);
  print_table(results, factory);
  return true;
}

}  // namespace earmark::tool
