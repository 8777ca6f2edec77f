// Writes Praat's TextGrid, in its long text form. Its header needs the total counts, so the whole
// file is produced by format_footer().
#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "formats/labels/label_format.hpp"
#include "formats/time_format.hpp"

namespace earmark {
namespace {

constexpr auto grid_template = R"(File type = "ooTextFile"
Object class = "TextGrid"

xmin = {}
xmax = {}
tiers? <exists>
size = {}
item []:
)";

constexpr auto tier_template = R"(    item [{}]:
        class = "IntervalTier"
        name = "{}"
        xmin = {}
        xmax = {}
        intervals: size = {}
{})";

constexpr auto interval_template = R"(        intervals [{}]:
            xmin = {}
            xmax = {}
            text = {}
)";

/// Non-overlapping segments, keyed by their end times.
using Tier = std::map<Duration, Segment>;

bool has_overlap(const Tier& tier, const Segment& segment) {
  const auto next = tier.upper_bound(segment.start);
  return next != tier.end() && next->second.start < segment.end;
}

/// Moves all of `segments` into the first of `tiers` that none of them overlaps, or a new one.
void merge_first_fit(std::vector<Tier>& tiers, Tier segments) {
  const auto target = std::ranges::find_if(tiers, [&](const Tier& tier) {
    return std::ranges::none_of(segments,
                                [&](const auto& entry) { return has_overlap(tier, entry.second); });
  });
  (target == tiers.end() ? tiers.emplace_back() : *target).merge(segments);
}

/// An interval tier covers the whole grid, so gaps become intervals with no text.
std::string format_tier(const Tier& tier, std::size_t tier_number, Duration start, Duration end) {
  std::string intervals;
  std::size_t interval_count = 0;
  Duration position = start;
  const auto append_interval = [&](Duration interval_end, const std::string& label) {
    if (interval_end == position) return;
    intervals += fmt::format(interval_template, ++interval_count, format_seconds(position),
                             format_seconds(interval_end), quote_text(sanitise_text(label)));
    position = interval_end;
  };
  for (const auto& [segment_end, segment] : tier) {
    append_interval(segment.start, "");
    append_interval(segment_end, segment.label);
  }
  append_interval(end, "");
  return fmt::format(tier_template, tier_number,
                     tier_number == 1 ? "earmark" : fmt::format("earmark-{}", tier_number),
                     format_seconds(start), format_seconds(end), interval_count, intervals);
}

/// Overlapping segments go into further tiers. All segments of one label share a tier, unless they
/// overlap each other.
class TextGridFormat : public LabelFormat {
 public:
  using LabelFormat::LabelFormat;

  std::string format_segment(const Segment& segment) override {
    using std::chrono::milliseconds;
    // Overlap is decided on the times as written. Praat does not allow an empty interval.
    const Duration start = std::chrono::round<milliseconds>(segment.start);
    const Duration end =
        std::max<Duration>(std::chrono::round<milliseconds>(segment.end), start + milliseconds{1});
    start_ = labels_.empty() ? start : std::min(start_, start);
    end_ = std::max(end_, end);
    const auto [entry, is_new] = tiers_by_label_.try_emplace(segment.label);
    if (is_new) labels_.push_back(segment.label);
    merge_first_fit(entry->second, {{end, {start, end, segment.label}}});
    return {};
  }

  void set_extent(Duration start, Duration end) override {
    start_ = labels_.empty() ? start : std::min(start_, start);
    end_ = std::max(end_, end);
  }

  std::string format_footer() override {
    std::vector<Tier> tiers(1);
    for (const std::string& label : labels_) {
      for (const Tier& tier : tiers_by_label_[label]) merge_first_fit(tiers, tier);
    }
    std::string text =
        fmt::format(grid_template, format_seconds(start_), format_seconds(end_), tiers.size());
    for (std::size_t index = 0; index < tiers.size(); ++index)
      text += format_tier(tiers[index], index + 1, start_, end_);
    return text;
  }

 private:
  Duration start_{};
  Duration end_{};
  std::vector<std::string> labels_;  ///< in order of first occurrence
  std::map<std::string, std::vector<Tier>> tiers_by_label_;
};

const bool is_registered = get_label_format_registry().register_method(
    {"textgrid", "Praat TextGrid", {}, {"TextGrid", false, make_label_format<TextGridFormat>}, 7});

}  // namespace
}  // namespace earmark
