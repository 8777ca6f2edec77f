// Selects the tracks and channels of an input, and reads each in a pass of its own.
#include "tool/input/track_selection.hpp"

#include <set>

#include "base/parse_number.hpp"
#include "tool/output/console.hpp"
#include "tool/signals.hpp"

namespace earmark::tool {
namespace {

constexpr const char* default_track = "1";

std::optional<media::TrackSelector> parse_track(const std::string& text) {
  auto track = media::TrackSelector::parse_text(text);
  if (track || text == "each") return track;
  throw Error(
      "--track is {:?}, but must be a number counted from 1, a language such as en or eng, "
      "or each",
      text);
}

std::optional<std::size_t> parse_channel(const std::string& text) {
  if (text == "each") return {};
  if (const auto number = parse_number<std::size_t>(text)) return number;
  throw Error("--channel is {:?}, but must be a number counted from 1, or each", text);
}

std::optional<media::RawFormat> parse_raw_format(const std::string& text) {
  try {
    return text.empty() ? std::nullopt : std::optional(media::RawFormat::parse_text(text));
  } catch (const Error& error) {
    throw Error("--raw: {}", error.what());
  }
}

}  // namespace

SettingsTable<TrackOptions> TrackOptions::make_table() {
  using S = TrackOptions;
  return {
      {"track", &S::track, "The audio track: its number from 1, its language (en or eng), or each",
       default_track},
      {"channel", &S::channel, "The channel, counted from 1, or each; 0 mixes them all"},
      {"raw", &S::raw_format,
       "The input is PCM with no header: ENCODING,RATE,CHANNELS, such as s16le,16000,1"},
  };
}

TrackSelection::TrackSelection(const TrackOptions& options)
    : track_(parse_track(options.track.value_or(default_track))),
      channel_(parse_channel(options.channel)),
      raw_format_(parse_raw_format(options.raw_format)),
      is_track_explicit_(options.track.has_value()) {}

std::size_t TrackSelection::read_passes(
    const Input& input, const PassCallback& process_pass, const ErrorHandler& on_error,
    const std::function<void(double fraction)>& on_progress) const {
  media::ReadOptions options;
  options.raw_format = raw_format_;
  options.on_progress = on_progress;
  std::optional<StreamScope> stream_scope;
  if (!input.location.is_regular_file()) {
    if (selects_multiple() && input.location.is_pipe())
      throw Error(
          "a pipe can be read only once, so --track=each and --channel=each cannot be used");
    stream_scope.emplace();
    options.should_stop = is_stop_requested;
  }

  std::size_t track_count = 1;
  std::set<std::string> error_messages;  // Each channel's pass repeats its track's errors.
  for (std::size_t track_number = 1; track_number <= (track_ ? 1 : track_count); ++track_number) {
    options.track = track_.value_or(media::TrackSelector{track_number});
    const ErrorHandler report_error = [&](const std::string& error_message) {
      const std::string message = !track_ && track_count > 1
                                      ? fmt::format("track {}: {}", track_number, error_message)
                                      : error_message;
      if (error_messages.insert(message).second) on_error(message);
    };
    for (std::size_t pass_index = 0, pass_count = 1; pass_index < pass_count; ++pass_index) {
      if (is_stop_requested()) throw Interrupted{};
      const std::size_t channel = channel_.value_or(pass_index + 1);
      const std::string suffix = (track_ ? "" : fmt::format(".track{}", track_number)) +
                                 (channel_ ? "" : fmt::format(".channel{}", channel));
      InputPass pass(input, {options.track, channel, suffix}, options, report_error);
      track_count = std::max(track_count, pass.count_tracks());
      try {
        process_pass(pass);
      } catch (const media::NotMediaError&) {
        throw;
      } catch (const std::runtime_error& error) {
        report_error(error.what());
      }
      track_count = std::max(track_count, pass.count_tracks());
      if (!channel_) pass_count = pass.get_format().channel_count;
    }
  }
  return track_count;
}

bool TrackSelection::read_input(const Input& input, const PassCallback& process_pass) const {
  bool success = true;
  const auto print_error = [&](const std::string& message) {
    success = false;
    console::print_error(fmt::format("{}: {}", input.name, message));
  };
  try {
    const std::size_t track_count =
        read_passes(input, process_pass, print_error, [&](double fraction) {
          console::show_progress(fmt::format("{:3.0f}% {}", 100 * fraction, input.name));
        });
    console::show_progress("");
    if (!is_track_explicit_ && track_count > 1) {
      console::print_error(fmt::format("{}: read the first of {} audio tracks (see --track)",
                                       input.name, track_count));
    }
  } catch (const std::runtime_error& error) {
    if (is_stop_requested()) throw Interrupted{};
    print_error(error.what());
  }
  return success;
}

}  // namespace earmark::tool
