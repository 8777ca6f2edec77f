// Finds the labelled segments of a recording that are entirely under the silence floor.
#pragma once

#include <map>

#include "tool/training/dataset.hpp"

namespace earmark::tool {

class SegmentLevels {
 public:
  explicit SegmentLevels(double silence_floor_db)
      : silence_floor_db_(silence_floor_db), silence_floor_power_(db_to_power(silence_floor_db)) {}

  /// Whether a clip of `segment` is under the floor, although its label is not `silence`.
  bool is_under_floor(const Segment& segment, float energy) const {
    return energy < silence_floor_power_ && segment.label != silence_label;
  }
  void add_clip(const Segment& segment, float energy) {
    max_energies_[&segment] = std::max(max_energies_[&segment], energy);
  }
  /// Whether all clips of `segment`, which must have been added, are under the floor.
  bool is_silent(const Segment& segment) const {
    return is_under_floor(segment, max_energies_.at(&segment));
  }
  /// If any segment is silent, names `recording` on standard error, followed by `consequence`.
  void print_warning(const Recording& recording, std::string_view consequence) const;

 private:
  double silence_floor_db_;
  float silence_floor_power_;
  std::map<const Segment*, float> max_energies_;
};

}  // namespace earmark::tool
