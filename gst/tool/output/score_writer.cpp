// Writes the output of --scores.
#include "tool/output/score_writer.hpp"

#include "base/text.hpp"
#include "formats/time_format.hpp"

namespace earmark::tool {
namespace {

// A regular file's scores are buffered up to this size, to avoid a write for each row.
constexpr std::size_t file_buffer_size = 1 << 15;

}  // namespace

SettingsTable<ScoreOptions> ScoreOptions::make_table() {
  return {{"scores", &ScoreOptions::writes_scores,
           "Write the unsmoothed probabilities instead, as CSV"}};
}

LabelOutput ScoreOptions::make_output(const LabelOutputOptions& options,
                                      const Arguments& arguments) const {
  if (writes_scores && options.format_name &&
      find_label_format(options.format_name).factory.extension != "csv")
    throw Error("--format is {}, but --scores requires csv", *options.format_name);
  return {options, arguments, writes_scores ? "scores.csv" : ""};
}

ScoreWriter::ScoreWriter(const InputPass& pass, const LabelOutput& label_output,
                         std::vector<std::string> labels)
    : pass_(pass),
      label_output_(label_output),
      labels_(std::move(labels)),
      output_(label_output.open_output(pass.get_input(), pass.get_track_channel())),
      buffer_size_(pass.get_input().location.is_regular_file() ? file_buffer_size : 0) {
  const std::string recording_name =
      label_output.get_recording_name(pass.get_input(), pass.get_track_channel());
  if (!recording_name.empty()) file_field_ = ',' + escape_csv_field(recording_name);
}

void ScoreWriter::start_rows() {
  if (time_origin_) return;
  time_origin_ = label_output_.get_time_origin(pass_).offset;
  std::string header = "start,end";
  for (const std::string& label : labels_) header += ',' + escape_csv_field(label);
  output_.write_header(header + (file_field_.empty() ? "\n" : ",file\n"));
}

void ScoreWriter::write_row(TimeRange time_range, FloatSpan scores) {
  const Duration origin = time_origin_.value_or(Duration{});
  text_ +=
      format_seconds(origin + time_range.start) + ',' + format_seconds(origin + time_range.end);
  for (const float score : scores) text_ += fmt::format(",{:.4f}", score);
  text_ += file_field_ + '\n';
  if (text_.size() > buffer_size_) output_.write_text(std::exchange(text_, ""));
}

void ScoreWriter::commit_file() {
  output_.write_text(text_);
  output_.commit_file();
}

}  // namespace earmark::tool
