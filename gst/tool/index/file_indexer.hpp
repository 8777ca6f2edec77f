// Analyses one file for an index.
#pragma once

#include "tool/index/analysis_config.hpp"
#include "tool/index/event_config.hpp"

namespace earmark::tool {

class FileIndexer {
 public:
  /// `model` gives the segments, and `network_model` the details and the signature.
  FileIndexer(const AnalysisOptions& options, SharedModel model, SharedModel network_model,
              LoadedEventConfig events);

  /// Errors are stored in `FileRecord::error`. For a non-media file, `error` and `tracks` are both
  /// empty.
  FileRecord analyse_file(const std::string& path,
                          const std::function<void(double fraction)>& on_progress) const;

 private:
  TrackRecord analyse_track(InputPass& pass) const;
  std::vector<Segment> select_details(const std::vector<Segment>& segments,
                                      const std::vector<Segment>& detail_segments) const;

  LabellerSettings labeller_settings_;
  TrackSelection selection_;
  SharedModel model_;
  SharedModel network_model_;
  LoadedEventConfig events_;
};

}  // namespace earmark::tool
