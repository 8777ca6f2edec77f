// Finds the labelled segments of a recording that are entirely under the silence floor.
#include "tool/training/segment_levels.hpp"

#include <fmt/format.h>

#include "formats/time_format.hpp"
#include "tool/output/console.hpp"

namespace earmark::tool {

void SegmentLevels::print_warning(const Recording& recording, std::string_view consequence) const {
  std::vector<const Segment*> silent_segments;
  float max_energy = 0;
  for (const auto& [segment, energy] : max_energies_) {
    if (!is_silent(*segment)) continue;
    silent_segments.push_back(segment);
    max_energy = std::max(max_energy, energy);
  }
  if (silent_segments.empty()) return;
  const std::string subject =
      recording.label_file.empty()
          ? "the whole file is"
          : fmt::format("{} of {} labelled segments, the first at {}, {}", silent_segments.size(),
                        recording.reference_segments.size(),
                        format_timestamp(silent_segments.front()->start),
                        silent_segments.size() == 1 ? "is" : "are");
  const std::string level = max_energy > 0
                                ? fmt::format("at most {:.0f} dBFS", 10 * std::log10(max_energy))
                                : "digital silence";
  console::print_error(fmt::format("{}: {} under --silence-floor {} ({}): {}",
                                   recording.path.string(), subject, silence_floor_db_, level,
                                   consequence));
}

}  // namespace earmark::tool
