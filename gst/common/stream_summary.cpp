// Accumulates the segments of one stream, for its `audio-summary` message and its GstToc.
#include "common/stream_summary.hpp"

#include <utility>

namespace earmark::gst {
namespace {

/// Bounds the memory, and the time of appending to a GstTocEntry, which is linear in its length.
constexpr std::size_t max_chapter_count = 10000;

}  // namespace

void StreamSummary::add_segment(const std::string& label, PtsRange time_range,
                                const GstSegment& input_segment) {
  time_range = time_range.clip_start(input_segment);
  if (time_range.get_duration() == 0) return;
  if (is_empty()) {
    first_input_segment_ = input_segment;
    total_range_ = {time_range.start, time_range.start};
  } else if (is_segment_update(input_segment, last_input_segment_)) {
    total_range_.end += time_range.start - std::min(time_range.start, last_end_);
  }
  total_range_.end += time_range.get_duration();
  labelled_duration_ += time_range.get_duration();
  label_durations_[label] += time_range.get_duration();
  last_input_segment_ = input_segment;
  last_end_ = time_range.end;
}

float StreamSummary::get_fraction(GstClockTime label_duration) const {
  return static_cast<float>(static_cast<double>(label_duration) /
                            static_cast<double>(labelled_duration_));
}

LabelStructureBuilder StreamSummary::make_fields() const {
  std::vector<std::string> labels;
  AlignedFloatVector fractions;
  for (const auto& [label, duration] : label_durations_) {
    labels.push_back(label);
    fractions.push_back(get_fraction(duration));
  }
  return LabelStructureBuilder("audio-summary", first_input_segment_, total_range_)
      .set_score_arrays(labels, "shares", fractions);
}

std::string StreamSummary::format_text() const {
  std::string text;
  for (const auto& [label, duration] : label_durations_)
    text +=
        fmt::format("{}{} {:.0f}%", text.empty() ? "" : ", ", label, 100 * get_fraction(duration));
  return text;
}

void ChapterList::add_chapter(const std::string& label, PtsRange time_range,
                              const GstSegment& input_segment) {
  const auto [start, end] = time_range.clip_start(input_segment);
  if (start == end) return;
  chapters_.push_back(
      {label, {to_stream_time(input_segment, start), to_stream_time(input_segment, end)}});
  if (chapters_.size() == max_chapter_count) post_toc();
}

void ChapterList::post_toc() {
  if (chapters_.empty()) return;
  const auto make_entry = [](GstTocEntryType type, const std::string& uid, PtsRange time_range) {
    GstTocEntry* entry = gst_toc_entry_new(type, uid.c_str());
    gst_toc_entry_set_start_stop_times(entry, static_cast<gint64>(time_range.start),
                                       static_cast<gint64>(time_range.end));
    return entry;
  };
  GstTocEntry* edition = make_entry(
      GST_TOC_ENTRY_TYPE_EDITION, "earmark",
      {chapters_.front().stream_time_range.start, chapters_.back().stream_time_range.end});
  const auto toc = adopt_ref(gst_toc_new(GST_TOC_SCOPE_GLOBAL));
  for (std::size_t number = 1; const auto& [title, time_range] : std::exchange(chapters_, {})) {
    GstTocEntry* chapter =
        make_entry(GST_TOC_ENTRY_TYPE_CHAPTER, fmt::format("earmark-{}", number++), time_range);
    gst_toc_entry_set_tags(chapter, gst_tag_list_new(GST_TAG_TITLE, title.c_str(), nullptr));
    gst_toc_entry_append_sub_entry(edition, chapter);
  }
  gst_toc_append_entry(toc.get(), edition);
  gst_element_post_message(element_, gst_message_new_toc(GST_OBJECT(element_), toc.get(), FALSE));
}

}  // namespace earmark::gst
