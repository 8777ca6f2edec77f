// Writes a command's labels to standard output, or to a file for each pass.
#pragma once

#include "formats/labels/event_writer.hpp"
#include "formats/labels/label_writer.hpp"
#include "tool/input/inputs.hpp"
#include "tool/output/output_file.hpp"

namespace earmark::tool {

/// Writes to standard output if `path` is empty, and otherwise to an OutputFile.
class TextOutput {
 public:
  TextOutput(const std::filesystem::path& path, const OutputPolicy& policy);

  /// Several recordings on standard output share one header.
  void write_header(std::string_view text);
  void write_text(std::string_view text);
  void commit_file();

 private:
  std::unique_ptr<OutputFile> file_;
};

using LabelFormatMethod = MethodRegistry<LabelFormatFactory>::Method;

/// The default format if `name` is null.
const LabelFormatMethod& find_label_format(const std::optional<std::string>& name);

struct LabelOutputOptions {
  std::optional<std::string> format_name = {};
  std::string output_directory = {};
  OutputOptions output = {};
  std::string time_origin = "0";
  InputOptions input = {};

  static SettingsTable<LabelOutputOptions> make_table();
};

class LabelOutput {
 public:
  /// If `extension` is empty, files get that of the format.
  LabelOutput(const LabelOutputOptions& options, const Arguments& arguments,
              const std::string& extension = "");

  /// Call it before `pass` is read, so that --time-origin now can follow the wall clock.
  void prepare_pass(InputPass& pass) const;
  /// Call it after the first frame of `pass`.
  TimeOrigin get_time_origin(const InputPass& pass) const;
  /// The value of the format's field for the recording, or an empty string to omit that field.
  std::string get_recording_name(const Input& input, const TrackChannel& track_channel) const;
  TextOutput open_output(const Input& input, const TrackChannel& track_channel) const;
  LabelWriter make_writer(const Input& input, const TrackChannel& track_channel,
                          const TimeOrigin& origin) const;
  /// Call it after the first frame of `pass`.
  EventWriter make_event_writer(const InputPass& pass) const;
  /// Writes a complete label file. The segments are clipped at `duration`.
  void write_segments(const Input& input, const TrackChannel& track_channel,
                      const std::vector<Segment>& segments, Duration duration) const;

 private:
  LabelOutputOptions options_;
  TimeOrigin time_origin_;
  OutputPolicy policy_;
  const LabelFormatMethod& format_;
  std::string extension_;
  bool shares_output_;  ///< Several recordings go to standard output.
};

}  // namespace earmark::tool
