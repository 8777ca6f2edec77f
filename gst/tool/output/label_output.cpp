// Writes a command's labels to standard output, or to a file for each pass.
#include "tool/output/label_output.hpp"

#include "tool/output/console.hpp"

namespace earmark::tool {

TextOutput::TextOutput(const std::filesystem::path& path, const OutputPolicy& policy)
    : file_(path.empty() ? nullptr : std::make_unique<OutputFile>(path, policy)) {}

void TextOutput::write_header(std::string_view text) {
  file_ ? file_->append_bytes(text) : console::print_header(text);
}

void TextOutput::write_text(std::string_view text) {
  if (!text.empty()) file_ ? file_->append_bytes(text) : console::print_result(text);
}

void TextOutput::commit_file() {
  if (file_) file_->commit_file();
}

const LabelFormatMethod& find_label_format(const std::optional<std::string>& name) {
  const auto& registry = get_label_format_registry();
  return registry.find_method(name ? Settings{{registry.get_key(), *name}} : Settings{});
}

SettingsTable<LabelOutputOptions> LabelOutputOptions::make_table() {
  using S = LabelOutputOptions;
  return {
      {&S::format_name, get_label_format_registry().get_selector()},
      {"output-dir", &S::output_directory, "Write a file for each input into this directory"},
      &S::output,
      {"time-origin", &S::time_origin,
       "Added to the times: seconds, h:mm:ss, or now for the time of day"},
      &S::input,
  };
}

LabelOutput::LabelOutput(const LabelOutputOptions& options, const Arguments& arguments,
                         const std::string& extension)
    : options_(options),
      time_origin_(TimeOrigin::parse_text(options.time_origin)),
      policy_(options.output, arguments),
      format_(find_label_format(options.format_name)),
      extension_(extension.empty() ? format_.factory.extension : extension),
      shares_output_(options.output_directory.empty() &&
                     options.input.has_multiple_passes(arguments)) {
  if (shares_output_ && !format_.factory.supports_multiple_files)
    throw Error("--format {} holds only one recording: give --output-dir", format_.name);
}

void LabelOutput::prepare_pass(InputPass& pass) const {
  if (time_origin_.zero_unix_time && !pass.get_input().location.is_regular_file())
    pass.follow_wall_clock();
}

TimeOrigin LabelOutput::get_time_origin(const InputPass& pass) const {
  const std::optional<Duration> start_unix_time = pass.get_start_unix_time();
  return start_unix_time ? TimeOrigin::from_unix_time(*start_unix_time) : time_origin_;
}

std::string LabelOutput::get_recording_name(const Input& input,
                                            const TrackChannel& track_channel) const {
  if (format_.factory.requires_recording_name) return input.stem + track_channel.suffix;
  return shares_output_ ? input.name + track_channel.suffix : "";
}

TextOutput LabelOutput::open_output(const Input& input, const TrackChannel& track_channel) const {
  const std::filesystem::path directory = options_.output_directory;
  const std::string file_name = input.stem + track_channel.suffix + '.' + extension_;
  return {directory.empty() ? directory : directory / file_name, policy_};
}

LabelWriter LabelOutput::make_writer(const Input& input, const TrackChannel& track_channel,
                                     const TimeOrigin& origin) const {
  return {format_.factory.create_format(get_recording_name(input, track_channel)), origin,
          Duration{}};
}

EventWriter LabelOutput::make_event_writer(const InputPass& pass) const {
  return {format_.factory, get_recording_name(pass.get_input(), pass.get_track_channel()),
          get_time_origin(pass), !pass.get_input().location.is_regular_file()};
}

void LabelOutput::write_segments(const Input& input, const TrackChannel& track_channel,
                                 const std::vector<Segment>& segments, Duration duration) const {
  TextOutput output = open_output(input, track_channel);
  LabelWriter writer = make_writer(input, track_channel, time_origin_);
  output.write_header(writer.format_header());
  std::string text;
  for (Segment segment : segments) {
    segment.end = std::min(segment.end, duration);
    text += writer.format_segment(segment, silence_label);
  }
  output.write_text(text + writer.format_footer());
  output.commit_file();
}

}  // namespace earmark::tool
