// The means of adjacent ranges of an array, computed with SIMD.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/row_buffer.hpp"

namespace earmark::simd {

struct RangeAverager {
  /// Most ranges are short, so a wider vector would hold mostly zero weights.
  static constexpr std::size_t lane_count = 4;

  /// Range i is [edges[i], edges[i + 1]) of an array of `input_count` values. The array must be at
  /// least `lane_count` - 1 values longer than any range.
  RangeAverager(const std::vector<std::size_t>& edges, std::size_t input_count);
  void compute_means(FloatSpan x, std::span<float> means) const;

  /// `lane_count` ranges, whose means fill one vector. Each mean is a weighted sum of
  /// `input_count` consecutive inputs.
  struct Group {
    std::array<std::uint32_t, lane_count> first_input_indices;
    std::size_t input_count;  ///< a multiple of `lane_count`
  };
  std::size_t copied_count = 0;  ///< the number of leading ranges that have one value and no Group
  std::size_t first_input_index;
  std::vector<Group> groups;
  AlignedFloatVector weights;  ///< indexed by [group][vector][range in the group][lane]
};

}  // namespace earmark::simd
