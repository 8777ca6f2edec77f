// Divides an input's decoded audio at the boundaries of its sound events, as it is read.
#include "tool/input/event_splitter.hpp"

#include <fmt/ranges.h>

#include "base/algorithms.hpp"
#include "segmentation/gap_filler.hpp"

namespace earmark::tool {
namespace {

constexpr std::size_t max_silence_sample_count = 4096;

/// Collects the selected time ranges from the engines. They may overlap.
class RangeCollector {
 public:
  explicit RangeCollector(const EventSelection& selection) : selection_(selection) {}

  /// Pulls the engines' results. Returns the time up to which get_ranges() is final.
  Duration pull_results() {
    open_ranges_.clear();
    const Duration event_time = pull_events();
    return selection_.class_engine != nullptr ? std::min(event_time, pull_classes()) : event_time;
  }

  /// Also discards the ranges that end by `start_time`.
  std::vector<Segment> get_ranges(Duration start_time) {
    std::erase_if(closed_ranges_, [&](const Segment& range) { return range.end <= start_time; });
    std::vector<Segment> ranges = closed_ranges_;
    append_values(ranges, open_ranges_);
    std::ranges::stable_sort(ranges, {}, &Segment::start);
    return ranges;
  }

 private:
  Segment pad_event(const Segment& event) const {
    return {event.start - selection_.padding, event.end + selection_.padding, event.label};
  }

  Duration pull_events() {
    EventEngine& engine = selection_.event_engine;
    for (const auto& [event, has_ended] : engine.pull_changes()) {
      if (has_ended) closed_ranges_.push_back(pad_event(event));
    }
    Duration final_time = engine.get_scored_time() - selection_.padding;
    // An open event may resume after a pause, which is then a part of it.
    for (const Segment& event : engine.get_open_events())
      final_time = std::min(final_time, open_ranges_.emplace_back(pad_event(event)).end);
    return final_time;
  }

  Duration pull_classes() {
    LabelEngine& engine = *selection_.class_engine;
    const auto add_row = [&](const Segment& row, std::vector<Segment>& ranges) {
      class_time_ = row.end;
      if (std::ranges::count(selection_.class_labels, row.label) > 0) ranges.push_back(row);
    };
    for (const Segment& segment : engine.pull_segments()) {
      for (const Segment& row : gap_filler_.make_rows(segment, engine.get_gap_label()))
        add_row(row, closed_ranges_);
    }
    if (const Segment segment = engine.get_open_segment(); segment.end > segment.start) {
      // A copy gives the rows without consuming the segment.
      for (const Segment& row : GapFiller(gap_filler_).make_rows(segment, engine.get_gap_label()))
        add_row(row, open_ranges_);
    }
    return class_time_;
  }

  const EventSelection& selection_;
  GapFiller gap_filler_;
  Duration class_time_{};  ///< the end of the last row of classes
  std::vector<Segment> closed_ranges_;
  std::vector<Segment> open_ranges_;
};

/// Passes frames to a sink, and starts a segment wherever they enter or leave the selected ranges.
class RangeSplitter {
 public:
  explicit RangeSplitter(SegmentSink& sink) : sink_(sink) {}

  Duration get_time() const { return time_; }

  /// `ranges` are sorted by start, and are final up to the end of `frame`.
  void write_frame(const media::AudioFrame& frame, const std::vector<Segment>& ranges) {
    if (frame.get_start_time() - time_ >= GapFiller::min_gap) write_gap_before(frame, ranges);
    split_frame(frame, ranges);
  }

  void end_segment() {
    if (std::exchange(is_segment_open_, false) && is_sink_writing_)
      sink_.end_segment({segment_start_, time_, fmt::format("{}", fmt::join(labels_, "+"))});
    labels_.clear();
  }

 private:
  void write_gap_before(const media::AudioFrame& frame, const std::vector<Segment>& ranges) {
    const Duration gap_start = time_;
    const std::size_t sample_count =
        frame.get_format().count_frames(frame.get_start_time() - gap_start);
    for (std::size_t offset = 0; offset < sample_count; offset += max_silence_sample_count) {
      media::AudioFrame silence =
          frame.make_silence(std::min(sample_count - offset, max_silence_sample_count));
      silence.set_start_time(gap_start + frame.get_format().to_duration(offset));
      split_frame(silence, ranges);
    }
  }

  // `time_` never decreases, so that jitter in the timestamps cannot cross a boundary twice.
  void split_frame(const media::AudioFrame& frame, const std::vector<Segment>& ranges) {
    const std::size_t sample_count = frame.get_sample_count();
    const Duration frame_end =
        frame.get_start_time() + frame.get_format().to_duration(sample_count);
    for (std::size_t offset = 0; offset < sample_count;) {
      const Duration boundary = find_next_boundary(ranges, frame_end);
      const std::size_t end_offset =
          boundary >= frame_end ? sample_count
                                : std::clamp(frame.get_format().count_frames(std::max(
                                                 boundary - frame.get_start_time(), Duration{})),
                                             offset, sample_count);
      if (end_offset > offset) {
        update_segment(ranges);
        if (is_sink_writing_) sink_.write_frame(frame.make_slice(offset, end_offset - offset));
      }
      offset = end_offset;
      time_ = std::max(time_, boundary);
    }
  }

  /// The first start or end after `time_`, or `max_time` if that is earlier.
  Duration find_next_boundary(const std::vector<Segment>& ranges, Duration max_time) const {
    Duration boundary = max_time;
    for (const Segment& range : ranges) {
      if (range.end > time_)
        boundary = std::min(boundary, range.start > time_ ? range.start : range.end);
    }
    return boundary;
  }

  void update_segment(const std::vector<Segment>& ranges) {
    const auto is_active = [&](const Segment& range) {
      return range.start <= time_ && time_ < range.end;
    };
    if (std::ranges::any_of(ranges, is_active) == labels_.empty()) end_segment();
    for (const Segment& range : ranges) {
      if (is_active(range) && std::ranges::count(labels_, range.label) == 0)
        labels_.push_back(range.label);
    }
    if (std::exchange(is_segment_open_, true)) return;
    segment_start_ = time_;
    is_sink_writing_ = sink_.begin_segment({time_, {}, labels_.empty() ? "" : labels_.front()});
  }

  SegmentSink& sink_;
  Duration time_{};  ///< the end of the audio so far
  bool is_segment_open_ = false;
  bool is_sink_writing_ = false;
  Duration segment_start_{};
  std::vector<std::string> labels_;  ///< of the open segment; empty between the ranges
};

}  // namespace

void split_at_events(InputPass& pass, const EventSelection& selection, SegmentSink& sink) {
  RangeCollector collector(selection);
  RangeSplitter splitter(sink);
  std::deque<media::AudioFrame> frames;
  const auto get_end_time = [](const media::AudioFrame& frame) {
    return frame.get_start_time() + frame.get_format().to_duration(frame.get_sample_count());
  };
  while (auto frame = pass.read_frame()) {
    pass.push_frame(*frame, selection.event_engine);
    if (selection.class_engine != nullptr) pass.push_frame(*frame, *selection.class_engine);
    frames.push_back(std::move(*frame));
    const Duration final_time = collector.pull_results();
    const std::vector<Segment> ranges = collector.get_ranges(splitter.get_time());
    for (; !frames.empty() && get_end_time(frames.front()) <= final_time; frames.pop_front())
      splitter.write_frame(frames.front(), ranges);
  }
  selection.event_engine.finish_stream();
  if (selection.class_engine != nullptr) selection.class_engine->finish_stream();
  collector.pull_results();
  std::vector<Segment> ranges = collector.get_ranges(splitter.get_time());
  // Rounding and jitter must not leave a few samples after a range that ends with the audio.
  for (Segment& range : ranges) {
    if (range.end >= selection.event_engine.get_end_time() - TimestampMapper::alignment_threshold)
      range.end = Duration::max();
  }
  for (const media::AudioFrame& frame : frames) splitter.write_frame(frame, ranges);
  splitter.end_segment();
}

}  // namespace earmark::tool
