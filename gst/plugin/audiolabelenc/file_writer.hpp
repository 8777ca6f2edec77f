// Converts the serialized events of one tier into the text of a label file.
#pragma once

#include "common/sound_event_stream.hpp"
#include "formats/labels/event_writer.hpp"
#include "formats/labels/label_writer.hpp"

namespace earmark::gst {

/// Each function returns the next text of the file.
class FileWriter {
 public:
  struct Config {
    const LabelFormatFactory& factory;
    std::string recording_name;
    TimeOrigin origin;
    std::optional<Duration> start_time;  ///< null if the file starts with the first report
    bool writes_starts;
  };

  virtual ~FileWriter() = default;
  virtual std::string format_header() = 0;
  /// Returns nothing for an event that is not of the tier.
  virtual std::string format_event(GstEvent* event) = 0;
  virtual std::string format_footer() = 0;
};

class ClassFileWriter : public FileWriter {
 public:
  explicit ClassFileWriter(const Config& config)
      : writer_(config.factory.create_format(config.recording_name), config.origin,
                config.start_time),
        writes_starts_(config.writes_starts) {}

  std::string format_header() override { return writer_.format_header(); }

  std::string format_event(GstEvent* event) override {
    if (!is_label_event(event)) return {};
    const Segment segment = parse_label_event(event);
    const bool is_from_vad = gst_structure_has_field(gst_event_get_structure(event), "speech");
    const char* gap_label = is_from_vad ? non_speech_label : silence_label;
    if (gst_event_has_name(event, segment_event_name))
      return writer_.format_segment(segment, gap_label);
    return writes_starts_ ? writer_.format_segment_start(segment, gap_label) : "";
  }

  std::string format_footer() override { return writer_.format_footer(); }

 private:
  LabelWriter writer_;
  bool writes_starts_;
};

class EventFileWriter : public FileWriter {
 public:
  explicit EventFileWriter(const Config& config)
      : writer_(config.factory, config.recording_name, config.origin, config.writes_starts),
        start_time_(config.start_time) {}

  std::string format_header() override { return writer_.format_header(); }

  std::string format_event(GstEvent* event) override {
    if (const auto progress = parse_progress_event(event)) {
      if (!start_time_) start_time_ = progress->start;
      end_time_ = std::max(end_time_, progress->end);
    }
    const std::optional<EventChange> change = parse_sound_event(event);
    return change ? writer_.format_change(*change) : "";
  }

  std::string format_footer() override {
    return writer_.format_footer(std::min(start_time_.value_or(end_time_), end_time_), end_time_);
  }

 private:
  EventWriter writer_;
  std::optional<Duration> start_time_;
  Duration end_time_{};
};

}  // namespace earmark::gst
