// Writes a stream's sound events in a label format.
#include "formats/labels/event_writer.hpp"

#include <fmt/ranges.h>

#include <ranges>
#include <set>

namespace earmark {
namespace {

/// Divides the time from `start` to `end` at each boundary of `events`. A row's label names the
/// events that cover it.
std::vector<Segment> flatten_events(const auto& events, Duration start, Duration end) {
  std::map<Duration, std::map<std::string, int>> count_changes{{start, {}}, {end, {}}};
  for (const Segment& event : events) {
    ++count_changes[event.start][event.label];
    --count_changes[event.end][event.label];
  }
  std::vector<Segment> rows;
  std::map<std::string, int> counts;
  for (const auto& [time, changes] : count_changes) {
    for (const auto& [label, change] : changes) {
      counts[label] += change;
      if (counts[label] == 0) counts.erase(label);
    }
    if (!rows.empty()) rows.back().end = time;
    rows.push_back({time, time,
                    counts.empty()
                        ? EventWriter::gap_label
                        : fmt::format("{}", fmt::join(std::views::keys(counts), " + "))});
  }
  rows.pop_back();
  return rows;
}

}  // namespace

EventWriter::EventWriter(const LabelFormatFactory& factory, const std::string& recording_name,
                         const TimeOrigin& origin, bool is_live)
    : format_(factory.create_format(recording_name)),
      layout_(factory.layout),
      time_offset_(origin.offset),
      writes_immediately_(is_live && layout_ == RowLayout::any_order) {
  format_->set_tier(ResultTier::events);
  if (origin.zero_unix_time) format_->add_date_field(origin.zero_unix_time);
}

std::string EventWriter::format_change(const EventChange& change) {
  Segment row = change.event;
  row.start = to_row_time(row.start);
  row.end = std::max<Duration>(to_row_time(row.end), row.start + std::chrono::milliseconds{1});
  if (writes_immediately_)
    return change.has_ended ? format_->format_segment(row) : format_->format_segment_start(row);
  if (!change.has_ended) {
    open_starts_[row.label] = row.start;
    return {};
  }
  open_starts_.erase(row.label);
  pending_rows_.emplace(RowKey{row.start, row.label}, row);
  return layout_ == RowLayout::partition ? "" : format_ordered_rows();
}

std::string EventWriter::format_footer(Duration start, Duration end) {
  format_->set_extent(to_row_time(start), to_row_time(end));
  std::string text;
  if (layout_ == RowLayout::partition) {
    for (const Segment& row :
         flatten_events(std::views::values(pending_rows_), to_row_time(start), to_row_time(end)))
      text += format_->format_segment(row);
  }
  return text + format_->format_footer();
}

Duration EventWriter::to_row_time(Duration time) const {
  return std::chrono::round<std::chrono::milliseconds>(time + time_offset_);
}

std::string EventWriter::format_ordered_rows() {
  RowKey first_open_key{Duration::max(), ""};
  for (const auto& [label, start] : open_starts_)
    first_open_key = std::min(first_open_key, {start, label});
  std::string text;
  while (!pending_rows_.empty() && pending_rows_.begin()->first < first_open_key)
    text += format_->format_segment(pending_rows_.extract(pending_rows_.begin()).mapped());
  return text;
}

}  // namespace earmark
