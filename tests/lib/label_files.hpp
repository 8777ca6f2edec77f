// Writes and reads label files in memory, for the tests of lib/formats/labels.
#pragma once

#include <unistd.h>

#include <fstream>

#include "formats/labels/label_format.hpp"
#include "formats/labels/label_reader.hpp"
#include "support/test.hpp"

namespace earmark::test {

inline const LabelFormatFactory& get_label_format(const std::string& format_name) {
  return get_label_format_registry().find_method({{"format", format_name}}).factory;
}

/// Passes the segments straight to the format, as `earmark search` does.
inline std::string format_labels(const std::string& format_name,
                                 const std::vector<Segment>& segments,
                                 const std::string& recording_name = "") {
  const auto format = get_label_format(format_name).create_format(recording_name);
  std::string text = format->format_header();
  for (const Segment& segment : segments) text += format->format_segment(segment);
  return text + format->format_footer();
}

inline std::string describe_segments(const std::vector<Segment>& segments) {
  std::string text;
  for (const auto& [start, end, label, confidence] : segments)
    text += fmt::format("[{} {} {}]", to_seconds(start), to_seconds(end), label);
  return text;
}

struct LabelReadResult {
  std::vector<Segment> segments;
  std::string error_message;  ///< without the path
};

inline LabelReadResult read_label_bytes(const std::string& extension, const std::string& bytes,
                                        const std::string& tier_name = "",
                                        ResultTier tier = ResultTier::classes) {
  const auto path =
      std::filesystem::temp_directory_path() / fmt::format("labels-{}.{}", getpid(), extension);
  std::ofstream(path, std::ios::binary) << bytes;
  LabelReadResult result;
  result.error_message =
      catch_error_message([&] { result.segments = read_labels(path, tier_name, tier); });
  result.error_message.erase(0, path.string().size() + 2);
  std::filesystem::remove(path);
  return result;
}

/// Returns describe_segments() of the file, or the error message without the path.
inline std::string read_label_text(const std::string& extension, const std::string& bytes,
                                   const std::string& tier_name = "") {
  const auto [segments, error_message] = read_label_bytes(extension, bytes, tier_name);
  return error_message.empty() ? describe_segments(segments) : error_message;
}

}  // namespace earmark::test
