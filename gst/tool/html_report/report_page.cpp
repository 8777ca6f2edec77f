// Makes the HTML report from the page's resources and an index's records.
#include "tool/html_report/report_page.hpp"

#include <fmt/ranges.h>
#include <gio/gio.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "base/glib_handles.hpp"

extern "C" GResource* earmark_page_get_resource();

namespace earmark::tool {
namespace {

namespace fs = std::filesystem;

std::string load_resource(const std::string& name) {
  return std::string(get_bytes(GlibPtr<GBytes>(
      g_resource_lookup_data(earmark_page_get_resource(), ("/earmark/" + name).c_str(),
                             G_RESOURCE_LOOKUP_FLAGS_NONE, nullptr))));
}

/// A JSON string with "<" escaped, so that it cannot close the enclosing script element.
std::string escape_json_string(const std::string& text) {
  std::string escaped;
  for (const char c : nlohmann::json(sanitise_text(text)).dump())
    escaped += c == '<' ? "\\u003c" : std::string{c};
  return escaped;
}

std::string make_media_url(const fs::path& media_path, const fs::path& page_path) {
  const fs::path link_path =
      page_path.empty() ? media_path : media_path.lexically_relative(page_path.parent_path());
  return (page_path.empty() ? "file://" : "") +
         std::string(GlibString(g_uri_escape_string(link_path.c_str(), "/", FALSE)).get());
}

/// The JSON that page.js reads. A segment is four numbers: start (ms), duration (ms), label index
/// and confidence (%). A sound event has its own label index, even if a class has the same name.
std::string format_report_data(IndexFile& index_file, const PathFilter& filter,
                               const DateFilter& dates, const fs::path& page_path) {
  std::vector<std::string> labels;
  std::map<std::pair<ResultTier, std::string>, std::size_t> label_indices;
  const auto format_segments = [&](const std::vector<Segment>& segments,
                                   ResultTier tier = ResultTier::classes) {
    using std::chrono_literals::operator""ms;
    std::string text;
    for (const auto& [start, end, label, confidence] : segments) {
      const std::size_t label_index =
          label_indices.try_emplace({tier, label}, labels.size()).first->second;
      if (label_index == labels.size()) labels.push_back(label);
      text += fmt::format("{}{},{},{},{}", text.empty() ? "" : ",", start / 1ms,
                          (end - start) / 1ms, label_index, std::lround(100 * confidence));
    }
    return text;
  };

  std::vector<FileRecord> records = StreamLog(index_file)
                                        .read_days(
                                            dates, [](const Segment&, bool) { return true; },
                                            [](const Segment&) { return true; });
  if (!dates.is_set()) std::ranges::move(index_file.read_records(), std::back_inserter(records));
  std::string rows;
  for (const FileRecord& record : filter.select_records(std::move(records))) {
    const auto add_row = [&](const std::string& suffix, const std::string& extra_fields) {
      rows += fmt::format(R"({}{{"path":{},"note":{}{}}})", rows.empty() ? "" : ",\n",
                          escape_json_string(record.path + suffix),
                          escape_json_string(record.is_offline ? "out of reach" : record.error),
                          extra_fields);
    };
    if (record.tracks.empty() && !record.error.empty()) add_row("", "");
    const bool is_file = !record.start_unix_time;
    for (const TrackRecord& track : record.tracks) {
      const std::string segments =
          format_segments(is_file ? index_file.read_segments(track) : track.segments);
      const std::string events_field =
          !record.event_config && track.events.empty()
              ? ""
              : fmt::format(R"(,"events":[{}])",
                            format_segments(is_file ? index_file.read_events(track) : track.events,
                                            ResultTier::events));
      add_row(
          record.format_track_suffix(track),
          fmt::format(R"(,"link":{},"track":{},"segments":[{}],"details":[{}]{})",
                      is_file ? escape_json_string(make_media_url(record.path, page_path)) : "null",
                      track.track_number, segments,
                      format_segments(is_file ? index_file.read_details(track) : track.details),
                      events_field));
    }
  }
  if (rows.empty()) throw Error("there is no audio to report on");
  std::ranges::transform(labels, labels.begin(), escape_json_string);
  return fmt::format(R"({{"labels":[{}],"recordings":[{}]}})", fmt::join(labels, ","), rows);
}

}  // namespace

std::string format_report_page(IndexFile& index_file, const PathFilter& filter,
                               const DateFilter& dates, const fs::path& page_path) {
  std::string data;
  index_file.run_read_transaction(
      [&] { data = format_report_data(index_file, filter, dates, page_path); });
  return fmt::format(fmt::runtime(load_resource("page.html")),
                     fmt::arg("style", load_resource("page.css")), fmt::arg("data", data),
                     fmt::arg("script", load_resource("page.js")));
}

bool is_report_file(const fs::path& path) {
  std::string file_prefix(512, '\0');
  std::ifstream(path, std::ios::binary).read(file_prefix.data(), std::ssize(file_prefix));
  return file_prefix.find("<title>Earmark report</title>") != std::string::npos;
}

}  // namespace earmark::tool
