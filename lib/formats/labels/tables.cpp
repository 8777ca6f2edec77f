// Label files with a line for each segment.
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "formats/labels/label_format.hpp"
#include "formats/time_format.hpp"

namespace earmark {
namespace {

struct TimelineFormat : LabelFormat {
  using LabelFormat::LabelFormat;

  std::string format_segment(const Segment& segment) override {
    const bool omit_title = std::exchange(has_started, true) || get_recording_name().empty();
    return fmt::format("{}{}  {}  {:3.0f}%  {}\n",
                       omit_title ? "" : sanitise_text(get_recording_name()) + ":\n",
                       format_timestamp(segment.start), format_timestamp(segment.end),
                       100 * segment.confidence, sanitise_text(segment.label));
  }

  bool has_started = false;
};

struct CsvFormat : LabelFormat {
  using LabelFormat::LabelFormat;

  std::string format_header() override {
    return fmt::format("start,end,label,confidence{}{}\n",
                       get_recording_name().empty() ? "" : ",file",
                       has_date_field() ? ",time" : "");
  }
  std::string format_segment(const Segment& segment) override {
    return fmt::format("{},{},{},{:.3f}{}{}\n", format_seconds(segment.start),
                       format_seconds(segment.end), escape_csv_field(segment.label),
                       segment.confidence, file_field,
                       has_date_field() ? ',' + format_date(segment.start) : "");
  }

  std::string file_field =
      get_recording_name().empty() ? "" : ',' + escape_csv_field(get_recording_name());
};

struct JsonLinesFormat : LabelFormat {
  using LabelFormat::LabelFormat;

  std::string format_segment_start(const Segment& segment) override {
    return format_line(segment, "null");
  }
  std::string format_segment(const Segment& segment) override {
    return format_line(segment, format_seconds(segment.end));
  }

  std::string format_line(const Segment& segment, const std::string& end_field) const {
    const auto to_json_string = [](const std::string& text) {
      return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    };
    const std::string date = format_date(segment.start);
    return fmt::format(
        R"({{"start":{},"end":{},"label":{},"confidence":{:.3f}{}{}}})"
        "\n",
        format_seconds(segment.start), end_field, to_json_string(segment.label), segment.confidence,
        get_recording_name().empty() ? "" : R"(,"file":)" + to_json_string(get_recording_name()),
        date.empty() ? "" : R"(,"time":)" + to_json_string(date));
  }
};

struct AudacityFormat : LabelFormat {
  using LabelFormat::LabelFormat;

  std::string format_segment(const Segment& segment) override {
    return fmt::format("{}\t{}\t{}\n", format_seconds(segment.start), format_seconds(segment.end),
                       sanitise_text(segment.label));
  }
};

const bool is_registered =
    get_label_format_registry().register_method({"timeline",
                                                 "For people to read",
                                                 {},
                                                 {"txt", true, make_label_format<TimelineFormat>},
                                                 8}) &&
    get_label_format_registry().register_method(
        {"csv", "CSV", {}, {"csv", true, make_label_format<CsvFormat>}, 3}) &&
    get_label_format_registry().register_method(
        {"jsonl", "JSON Lines", {}, {"jsonl", true, make_label_format<JsonLinesFormat>}, 4}) &&
    get_label_format_registry().register_method(
        {"audacity", "Audacity labels", {}, {"txt", false, make_label_format<AudacityFormat>}, 1});

}  // namespace
}  // namespace earmark
