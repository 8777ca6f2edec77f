// Analyses one file for an index.
#include "tool/index/file_indexer.hpp"

#include <gio/gio.h>

#include <set>

#include "base/glib_handles.hpp"
#include "base/text.hpp"
#include "engine/event_engine.hpp"
#include "engine/index_engine.hpp"
#include "segmentation/overlay.hpp"
#include "tool/input/inputs.hpp"
#include "tool/output/label_rows.hpp"

namespace earmark::tool {
namespace {

// This limit also stops a decoder that produces audio endlessly.
constexpr std::chrono::hours max_track_duration{2000};

bool has_media_extension(const std::string& path) {
  const std::string content_type =
      GlibString(g_content_type_guess(path.c_str(), nullptr, 0, nullptr)).get();
  // Playlists and MIDI files have audio MIME types, and source files use the last three extensions.
  const std::set<std::string> excluded_extensions{".pls", ".mid", ".midi", ".wvc",
                                                  ".mod", ".it",  ".mts"};
  return (content_type.starts_with("audio/") || content_type.starts_with("video/")) &&
         !g_content_type_is_a(content_type.c_str(), "text/plain") &&
         !excluded_extensions.contains(
             casefold_text(std::filesystem::path(path).extension().string()));
}

}  // namespace

FileIndexer::FileIndexer(const AnalysisOptions& options, SharedModel model,
                         SharedModel network_model, LoadedEventConfig events)
    : labeller_settings_(options.labeller),
      selection_(options.tracks),
      model_(std::move(model)),
      network_model_(std::move(network_model)),
      events_(std::move(events)) {}

FileRecord FileIndexer::analyse_file(
    const std::string& path, const std::function<void(double fraction)>& on_progress) const {
  FileRecord record{path};
  const auto add_error = [&](const std::string& message) {
    record.error += (record.error.empty() ? "" : "; ") + message;
  };
  try {
    selection_.read_passes(
        make_input(path), [&](InputPass& pass) { record.tracks.push_back(analyse_track(pass)); },
        add_error, on_progress);
  } catch (const media::NotMediaError& error) {
    if (has_media_extension(path)) add_error(error.what());
  } catch (const std::exception& error) {
    add_error(error.what());
  }
  return record;
}

// Speech over music must lie within the model's speech. A model's own class `tone` replaces the
// detector's.
std::vector<Segment> FileIndexer::select_details(
    const std::vector<Segment>& segments, const std::vector<Segment>& detail_segments) const {
  const auto& classes = model_->get_classes();
  std::vector<Segment> details = std::ranges::count(classes, speech_label) > 0
                                     ? overlay_segments(segments, speech_label, detail_segments)
                                     : detail_segments;
  std::erase_if(details,
                [](const Segment& segment) { return segment.label != speech_over_music_label; });
  if (std::ranges::count(classes, tone_label, casefold_text) == 0) {
    std::ranges::copy_if(detail_segments, std::back_inserter(details),
                         [](const Segment& segment) { return segment.label == tone_label; });
  }
  return details;
}

TrackRecord FileIndexer::analyse_track(InputPass& pass) const {
  const ClassifierSettings settings{.channel = pass.get_channel_number(),
                                    .labeller = labeller_settings_};
  IndexEngine index_engine(network_model_, settings);
  std::vector<Engine*> engines{&index_engine};
  std::optional<ClassifierEngine> custom_model_engine;
  if (model_ != index_engine.get_model())
    engines.push_back(&custom_model_engine.emplace(model_, settings));
  std::optional<EventEngine> event_engine;
  if (events_.config) {
    engines.push_back(
        &event_engine.emplace(events_.model, EventSettings{.threshold = events_.config->threshold,
                                                           .min_gap = events_.config->min_gap,
                                                           .channel = pass.get_channel_number()}));
  }
  pass.feed_engines(engines, [&] {
    if (index_engine.get_end_time() > max_track_duration)
      throw Error("is longer than the limit of {} hours", max_track_duration.count());
  });

  TrackRecord track{
      pass.get_track_number(),
      pass.get_channel_number(),
      pass.get_format().rate_hz,
      pass.get_format().channel_count,
      index_engine.get_end_time(),
      pull_label_rows(custom_model_engine ? *custom_model_engine
                                          : static_cast<ClassifierEngine&>(index_engine))};
  track.details = select_details(track.segments, index_engine.get_detail_segments());
  if (event_engine) {
    for (EventChange& change : event_engine->pull_changes()) {
      if (change.has_ended) track.events.push_back(std::move(change.event));
    }
  }
  track.signature = index_engine.finish_signature();
  return track;
}

}  // namespace earmark::tool
