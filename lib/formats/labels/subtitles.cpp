// Label files for players: subtitles and chapters.
#include "base/text.hpp"
#include "formats/labels/label_format.hpp"
#include "formats/time_format.hpp"

namespace earmark {
namespace {

/// escape_markup() does not suit WebVTT: it writes quotes as `&quot;` and `&apos;`, which FFmpeg's
/// WebVTT decoder leaves undecoded.
std::string escape_web_vtt(std::string_view text) {
  std::string escaped;
  for (const char c : sanitise_text(text))
    escaped += c == '&' ? "&amp;" : c == '<' ? "&lt;" : c == '>' ? "&gt;" : std::string{c};
  return escaped;
}

struct WebVttFormat : LabelFormat {
  using LabelFormat::LabelFormat;

  std::string format_header() override { return "WEBVTT\n\n"; }
  std::string format_segment(const Segment& segment) override {
    return fmt::format("{} --> {}\n{}\n\n", format_timestamp(segment.start),
                       format_timestamp(segment.end), escape_web_vtt(segment.label));
  }
};

struct SubRipFormat : LabelFormat {
  using LabelFormat::LabelFormat;

  std::string format_segment(const Segment& segment) override {
    return fmt::format("{}\n{} --> {}\n{}\n\n", ++cue_count, format_timestamp(segment.start, ','),
                       format_timestamp(segment.end, ','), escape_subtitle(segment.label));
  }

  std::size_t cue_count = 0;
};

/// The simple (OGM) chapter format of mkvmerge and MP4Box.
struct ChapterFormat : LabelFormat {
  using LabelFormat::LabelFormat;

  std::string format_segment(const Segment& segment) override {
    return fmt::format("CHAPTER{0:02}={1}\nCHAPTER{0:02}NAME={2}\n", ++chapter_count,
                       format_timestamp(segment.start), sanitise_text(segment.label));
  }

  std::size_t chapter_count = 0;
};

/// FFmpeg joins the next line to one that ends in a backslash, even an escaped one. An invisible
/// word joiner (U+2060) prevents that.
std::string escape_ffmetadata(std::string_view text) {
  std::string escaped;
  for (const char c : sanitise_text(text)) {
    if (c == '=' || c == ';' || c == '#' || c == '\\') escaped += '\\';
    escaped += c;
  }
  return escaped.ends_with('\\') ? escaped + "\u2060" : escaped;
}

/// Chapters in FFmpeg's metadata format: see "Metadata" in ffmpeg-formats(1).
struct FfmetadataFormat : LabelFormat {
  using LabelFormat::LabelFormat;

  std::string format_header() override { return ";FFMETADATA1\n"; }
  std::string format_segment(const Segment& segment) override {
    return fmt::format("[CHAPTER]\nTIMEBASE=1/1000\nSTART={}\nEND={}\ntitle={}\n",
                       round_to_milliseconds(segment.start), round_to_milliseconds(segment.end),
                       escape_ffmetadata(segment.label));
  }
};

template <typename Format>
bool register_format(const char* name, const char* help, const char* extension, RowLayout layout,
                     int enum_value) {
  const LabelFormatFactory factory{.extension = extension,
                                   .supports_multiple_files = false,
                                   .create_format = make_label_format<Format>,
                                   .layout = layout};
  return get_label_format_registry().register_method({name, help, {}, factory, enum_value});
}

const bool is_registered =
    register_format<WebVttFormat>("vtt", "WebVTT", "vtt", RowLayout::start_order, 9) &&
    register_format<SubRipFormat>("srt", "SubRip subtitles", "srt", RowLayout::start_order, 6) &&
    register_format<ChapterFormat>("chapters", "Chapters for mkvmerge", "chapters.txt",
                                   RowLayout::partition, 2) &&
    register_format<FfmetadataFormat>("ffmetadata", "Chapters for FFmpeg", "ffmetadata",
                                      RowLayout::partition, 10);

}  // namespace
}  // namespace earmark
