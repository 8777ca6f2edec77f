// The interface of the label file formats, and their registry.
#pragma once

#include <memory>
#include <optional>

#include "base/method_registry.hpp"
#include "formats/date_format.hpp"
#include "segmentation/result_tier.hpp"
#include "segmentation/segment.hpp"

namespace earmark {

/// Formats one label file incrementally: each function returns the next text to write. Segments
/// from a search may leave gaps and overlap.
class LabelFormat {
 public:
  /// `recording_name` identifies the audio, in the formats that have a field for it. It may be
  /// empty.
  explicit LabelFormat(std::string recording_name) : recording_name_(std::move(recording_name)) {}
  virtual ~LabelFormat() = default;

  /// Adds the field `time`, each row's start in ISO 8601, to CSV and JSON Lines. Without
  /// `zero_unix_time`, which is the date of time 0, CSV gets an empty column.
  void add_date_field(std::optional<Duration> zero_unix_time) {
    has_date_field_ = true;
    zero_unix_time_ = zero_unix_time;
  }

  void set_tier(ResultTier tier) { tier_ = tier; }
  /// The times that the recording covers, for rows that leave gaps. Call it before format_footer().
  virtual void set_extent(Duration /*start*/, Duration /*end*/) {}

  virtual std::string format_header() { return {}; }
  /// For live output: announces a segment that has started, but whose end is not known yet.
  virtual std::string format_segment_start(const Segment& /*segment*/) { return {}; }
  virtual std::string format_segment(const Segment& segment) = 0;
  virtual std::string format_footer() { return {}; }

 protected:
  const std::string& get_recording_name() const { return recording_name_; }
  ResultTier get_tier() const { return tier_; }
  bool has_date_field() const { return has_date_field_; }
  /// Empty if the date is unknown.
  std::string format_date(Duration time) const {
    return zero_unix_time_ ? format_date_time(*zero_unix_time_ + time) : "";
  }

 private:
  std::string recording_name_;
  ResultTier tier_ = ResultTier::classes;
  bool has_date_field_ = false;
  std::optional<Duration> zero_unix_time_;
};

/// What a format requires of its rows.
enum class RowLayout {
  any_order,
  start_order,  ///< They may overlap, but must be sorted by their starts.
  partition,    ///< They are sorted, and neither overlap nor leave gaps.
};

struct LabelFormatFactory {
  std::string extension;
  /// Whether one file can hold the segments of several recordings, each with its name.
  bool supports_multiple_files;
  std::unique_ptr<LabelFormat> (*create_format)(const std::string& recording_name);
  /// Whether each row names the recording, even in a file that holds only one.
  bool requires_recording_name = false;
  RowLayout layout = RowLayout::any_order;
};

inline MethodRegistry<LabelFormatFactory>& get_label_format_registry() {
  static MethodRegistry<LabelFormatFactory> registry{"format", "timeline",
                                                     "The format of the labels"};
  return registry;
}

template <typename T>
std::unique_ptr<LabelFormat> make_label_format(const std::string& recording_name) {
  return std::make_unique<T>(recording_name);
}

}  // namespace earmark
