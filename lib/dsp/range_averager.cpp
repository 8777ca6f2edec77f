// The means of adjacent ranges of an array, computed with SIMD.
#include "dsp/range_averager.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dsp/range_averager.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace earmark::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, RangeAverager::lane_count>;
constexpr std::size_t group_size = RangeAverager::lane_count;

/// Writes the means of one group, and returns the weights of the next.
HWY_INLINE const float* average_group(const RangeAverager::Group& group, const float* x,
                                      const float* weights, float* means) {
  const Tag d;
  hn::Vec<Tag> sums[group_size];
  for (auto& sum : sums) sum = Zero(d);
  for (const float* end = x + group.input_count; x != end;
       x += group_size, weights += group_size * group_size) {
    for (std::size_t i = 0; i < group_size * group_size; i += Lanes(d)) {
      auto& sum = sums[i / group_size];
      sum = MulAdd(LoadU(d, x + group.first_input_indices[i / group_size] + i % group_size),
                   Load(d, weights + i), sum);
    }
  }
#if HWY_TARGET == HWY_SCALAR
  for (std::size_t i = 0; i < group_size; ++i) means[i] = GetLane(sums[i]);
#else
  const auto add_pairs = [&](auto low, auto high) HWY_ATTR {
    return Add(ConcatEven(d, high, low), ConcatOdd(d, high, low));
  };
  StoreU(add_pairs(add_pairs(sums[0], sums[1]), add_pairs(sums[2], sums[3])), d, means);
#endif
  return weights;
}

void AverageRanges(const RangeAverager& averager, FloatSpan x, std::span<float> means) {
  std::copy_n(x.data() + averager.first_input_index, averager.copied_count, means.data());
  const float* weights = averager.weights.data();
  std::size_t mean_index = averager.copied_count;
  for (const RangeAverager::Group& group : averager.groups) {
    if (mean_index + group_size <= means.size()) {
      weights = average_group(group, x.data(), weights, &means[mean_index]);
      mean_index += group_size;
    } else {
      std::array<float, group_size> padded_means;
      average_group(group, x.data(), weights, padded_means.data());
      std::copy_n(padded_means.begin(), means.size() - mean_index, &means[mean_index]);
    }
  }
}

}  // namespace earmark::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace earmark::simd {

HWY_EXPORT(AverageRanges);

RangeAverager::RangeAverager(const std::vector<std::size_t>& edges, std::size_t input_count)
    : first_input_index(edges.front()) {
  const std::size_t range_count = edges.size() - 1;
  const auto get_length = [&](std::size_t range_index) {
    return range_index < range_count ? edges[range_index + 1] - edges[range_index] : 0;
  };
  while (get_length(copied_count) == 1) ++copied_count;
  copied_count -= copied_count % lane_count;
  for (std::size_t first_range = copied_count; first_range < range_count;
       first_range += lane_count) {
    Group& group = groups.emplace_back();
    for (std::size_t i = 0; i < lane_count; ++i)
      group.input_count = std::max(group.input_count, get_length(first_range + i));
    group.input_count = (group.input_count + lane_count - 1) / lane_count * lane_count;
    const std::size_t first_weight_index = weights.size();
    weights.resize(first_weight_index + group.input_count * lane_count);
    for (std::size_t i = 0; i < lane_count && first_range + i < range_count; ++i) {
      // The last ranges are loaded from an earlier index, to stay in bounds.
      const std::size_t start = edges[first_range + i];
      const std::size_t load_index = std::min(start, input_count - group.input_count);
      group.first_input_indices[i] = static_cast<std::uint32_t>(load_index);
      const std::size_t length = get_length(first_range + i);
      for (std::size_t n = start - load_index; n < start - load_index + length; ++n)
        weights[first_weight_index + (n / lane_count * lane_count + i) * lane_count +
                n % lane_count] = 1 / static_cast<float>(length);
    }
  }
}

void RangeAverager::compute_means(FloatSpan x, std::span<float> means) const {
  HWY_DYNAMIC_DISPATCH(AverageRanges)(*this, x, means);
}

}  // namespace earmark::simd
#endif
