// Finds the decoded buffer at which each EXT-X-PROGRAM-DATE-TIME of HLS applies.
#include "tool/monitor/programme_dates.hpp"

#include <utility>

#include "common/pad_helpers.hpp"
#include "formats/date_format.hpp"

namespace earmark::tool {
namespace {

constexpr std::size_t max_date_count = 256;
// An earlier buffer belongs to the previous segment, and a much later one to another timeline.
constexpr std::chrono::milliseconds early_tolerance{10};
constexpr std::chrono::milliseconds late_tolerance{500};

std::optional<Duration> get_tag_date(const GstTagList* tags) {
  const GValue* value =
      tags != nullptr ? gst_tag_list_get_value_index(tags, GST_TAG_DATE_TIME, 0) : nullptr;
  if (value == nullptr) return {};
  const GlibPtr<GDateTime> date_time(
      gst_date_time_to_g_date_time(static_cast<GstDateTime*>(g_value_get_boxed(value))));
  return date_time ? std::optional(to_unix_time(date_time.get())) : std::nullopt;
}

void append_date(std::deque<ProgrammeDates::Date>& dates, const ProgrammeDates::Date& date) {
  dates.push_back(date);
  if (dates.size() > max_date_count) dates.pop_front();
}

}  // namespace

void ProgrammeDates::watch_element(GstElement* element) {
  if (has_type_name(element, "GstHLSDemux")) {
    const auto on_pad_added =
        +[](GstElement*, GstPad* pad, DemuxerProbe* probe) { add_data_probe(pad, *probe); };
    g_signal_connect(element, "pad-added", G_CALLBACK(on_pad_added), &demuxer_probe_);
  } else if (GstElementFactory* factory = gst_element_get_factory(element);
             factory != nullptr &&
             gst_element_factory_list_is_type(
                 factory, GST_ELEMENT_FACTORY_TYPE_PARSER | GST_ELEMENT_FACTORY_TYPE_MEDIA_AUDIO)) {
    if (const auto pad = gst::adopt_ref(gst_element_get_static_pad(element, "sink")))
      add_data_probe(pad.get(), parser_probe_);
  }
}

ProgrammeDates::Date* ProgrammeDates::find_date(const GstTagList* tags) {
  const auto date = std::ranges::find(dates_, get_tag_date(tags), &Date::unix_time);
  return date != dates_.end() ? &*date : nullptr;
}

void ProgrammeDates::DemuxerProbe::handle_event(GstEvent* event) {
  const std::scoped_lock lock(self.mutex_);
  if (const auto date = get_tag_date(gst::get_event_tags(event))) append_date(self.dates_, {*date});
}

void ProgrammeDates::ParserProbe::handle_event(GstEvent* event) {
  const std::scoped_lock lock(self.mutex_);
  Date* date = self.find_date(gst::get_event_tags(event));
  if (date != nullptr && !std::exchange(date->has_reached_parser, true))
    self.parser_unix_time_ = date->unix_time;
}

void ProgrammeDates::ParserProbe::handle_buffer(GstBuffer* buffer) {
  const std::scoped_lock lock(self.mutex_);
  const std::optional<Duration> unix_time = std::exchange(self.parser_unix_time_, std::nullopt);
  if (!unix_time) return;
  for (Date& date : self.dates_) {
    if (date.unix_time == *unix_time)
      date.timestamp = gst::to_optional_duration(GST_BUFFER_PTS(buffer));
  }
}

void ProgrammeDates::handle_decoded_tags(const GstTagList* tags) {
  const std::scoped_lock lock(mutex_);
  if (const Date* date = has_first_buffer_ ? find_date(tags) : nullptr) {
    append_date(decoded_dates_, *date);
    std::erase_if(dates_, [this](const Date& other) {
      return other.unix_time == decoded_dates_.back().unix_time;
    });
  }
}

std::optional<ProgrammeDates::Date> ProgrammeDates::pull_date(std::optional<Duration> timestamp) {
  const std::scoped_lock lock(mutex_);
  if (!std::exchange(has_first_buffer_, true) && !dates_.empty()) {
    decoded_dates_.push_back({dates_.front().unix_time});
    dates_.pop_front();
  }
  const auto match = std::ranges::find_if(decoded_dates_, [&](const Date& date) {
    return !date.timestamp || (timestamp && *timestamp > *date.timestamp - early_tolerance &&
                               *timestamp < *date.timestamp + late_tolerance);
  });
  if (match == decoded_dates_.end()) return {};
  Date date = *match;
  decoded_dates_.erase(decoded_dates_.begin(), match + 1);
  if (timestamp && date.timestamp) date.unix_time += *timestamp - *date.timestamp;
  return date;
}

}  // namespace earmark::tool
