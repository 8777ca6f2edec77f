// Writes NIST's RTTM. The fields are: type, file, channel, start, duration, orthography, subtype,
// name, confidence and signal lookahead time.
#include "formats/labels/rttm.hpp"

#include <glib.h>

#include "base/text.hpp"
#include "formats/labels/label_format.hpp"
#include "formats/time_format.hpp"

namespace earmark {
namespace {

constexpr const char* empty_field = "<NA>";

/// Replaces white space of any script with "_", since readers split lines on it.
std::string escape_rttm_field(std::string_view text) {
  const std::string line = sanitise_text(text);
  std::string field;
  for (const char* cursor = line.c_str(); *cursor != '\0';) {
    const char* character = std::exchange(cursor, g_utf8_next_char(cursor));
    field += g_unichar_isspace(g_utf8_get_char(character)) ? "_" : std::string(character, cursor);
  }
  return field;
}

struct RttmFormat : LabelFormat {
  using LabelFormat::LabelFormat;

  std::string format_segment(const Segment& segment) override {
    // RTTM has no type for a pause: it is the time that no line covers.
    const bool is_event = get_tier() == ResultTier::events;
    if (!is_event && (segment.label == non_speech_label || segment.label == silence_label))
      return {};
    const std::string subtype = is_event ? "other" : get_non_speech_subtype(segment.label);
    const std::string name =
        segment.label == subtype ? empty_field : escape_rttm_field(segment.label);
    return fmt::format("{} {} 1 {} {} <NA> {} {} {:.3f} <NA>\n",
                       subtype.empty() ? "SPEAKER" : "NON-SPEECH", file_field,
                       format_seconds(segment.start), format_seconds(segment.end - segment.start),
                       subtype.empty() ? empty_field : subtype, name, segment.confidence);
  }

  std::string file_field =
      get_recording_name().empty() ? "audio" : escape_rttm_field(get_recording_name());
};

const bool is_registered = get_label_format_registry().register_method(
    {"rttm", "NIST RTTM", {}, {"rttm", true, make_label_format<RttmFormat>, true}, 5});

}  // namespace

std::string get_non_speech_subtype(std::string_view label) {
  const std::size_t last_non_digit = label.find_last_not_of("0123456789");
  if (last_non_digit != std::string_view::npos && last_non_digit + 1 < label.size() &&
      label[last_non_digit] == '-') {
    label = label.substr(0, last_non_digit);
  }
  const std::string subtype = casefold_text(label);
  return subtype == "music" || subtype == "noise" ? subtype : "";
}

}  // namespace earmark
