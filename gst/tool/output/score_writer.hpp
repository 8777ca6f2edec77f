// Writes the output of --scores.
#pragma once

#include "engine/engine.hpp"
#include "tool/output/label_output.hpp"

namespace earmark::tool {

struct ScoreOptions {
  bool writes_scores = false;

  static SettingsTable<ScoreOptions> make_table();
  /// Throws if `options` has a format that scores cannot have.
  LabelOutput make_output(const LabelOutputOptions& options, const Arguments& arguments) const;
};

/// Writes one pass's CSV, with a column for each label.
class ScoreWriter {
 public:
  ScoreWriter(const InputPass& pass, const LabelOutput& label_output,
              std::vector<std::string> labels);

  /// Call it after each frame of the pass, and before that frame's rows.
  void start_rows();
  void write_row(TimeRange time_range, FloatSpan scores);
  void commit_file();

 private:
  const InputPass& pass_;
  const LabelOutput& label_output_;
  std::vector<std::string> labels_;
  TextOutput output_;
  std::string file_field_;  ///< with its comma, or empty
  std::size_t buffer_size_;
  std::optional<Duration> time_origin_;
  std::string text_;
};

}  // namespace earmark::tool
