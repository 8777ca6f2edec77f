// A quantised weight matrix, in a memory layout for SIMD multiplication.
#include "nn/packed_matrix.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "base/error.hpp"

#define HWY_WANT_AVX3_DL
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nn/packed_matrix.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace earmark::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, 16>;
using SumVector = hn::Vec<hn::RebindToSigned<Tag>>;
using Activation = PackedMatrix::Activation;

constexpr std::size_t lane_count = MaxLanes(Tag{});
constexpr std::size_t vectors_per_block = PackedMatrix::block_size / lane_count;
// The number of sums that fit in registers, beside the operands.
constexpr std::size_t max_sum_count = lane_count == 16 ? 20 : 12;
constexpr std::size_t max_batch_size = lane_count == 16 ? 10 : lane_count == 8 ? 5 : 1;

/// Scales `x` so that its peak is `max_magnitude`, and rounds it. Returns the quantisation step.
HWY_INLINE float quantise(FloatSpan x, float max_magnitude, std::int16_t* out) {
  const auto for_each_vector = [&](const auto& callback) HWY_ATTR {
    if (x.size() < lane_count) {
      std::array<float, lane_count> padded{};
      std::ranges::copy(x, padded.begin());
      return callback(LoadU(Tag{}, padded.data()), 0);
    }
    for (std::size_t i = 0; i + lane_count < x.size(); i += lane_count)
      callback(LoadU(Tag{}, &x[i]), i);
    callback(LoadU(Tag{}, &x[x.size() - lane_count]), x.size() - lane_count);
  };
  const Tag d;
  auto peaks = Set(d, 1e-20F);
  for_each_vector([&](auto values, std::size_t /*offset*/)
                      HWY_ATTR { peaks = Max(peaks, Abs(values)); });
  const float peak = GetLane(MaxOfLanes(d, peaks));
  const auto scale = Set(d, max_magnitude / peak);
  // Adding this constant leaves the nearest integer in the low bits of the mantissa.
  const auto rounding_constant = Set(d, 0x1.8p23F);
  const hn::Rebind<std::uint16_t, Tag> d16;
  for_each_vector([&](auto values, std::size_t offset) HWY_ATTR {
    const auto bits =
        BitCast(hn::RebindToUnsigned<Tag>{}, MulAdd(values, scale, rounding_constant));
    StoreU(TruncateTo(d16, bits), d16, reinterpret_cast<std::uint16_t*>(out + offset));
  });
  return peak / max_magnitude;
}

/// Adds to each lane the product of one pair of inputs with that lane's pair of weights.
HWY_INLINE SumVector accumulate_pair_products(const std::int16_t* inputs,
                                              const std::int16_t* weights, SumVector sum) {
  const hn::RebindToSigned<Tag> d;
#if HWY_TARGET == HWY_SCALAR
  return Add(sum, Set(d, inputs[0] * weights[0] + inputs[1] * weights[1]));
#else
  const hn::Repartition<std::int16_t, Tag> d16;
  std::int32_t pair = 0;
  std::memcpy(&pair, inputs, sizeof pair);
#if HWY_TARGET == HWY_AVX3_DL  // Highway 1.0 checks for this instruction, but does not enable it.
  asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(Load(d16, weights).raw), "v"(Set(d, pair).raw));
  return sum;
#elif HWY_TARGET == HWY_AVX2   // From intrinsics, GCC 12 computes all products first, and spills.
  SumVector products;
  asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
      : "+x"(sum.raw), "=x"(products.raw)
      : "x"(Set(d, pair).raw), "x"(Load(d16, weights).raw));
  return sum;
#else
  auto odd_sums = Zero(d);
  const auto even_sums = ReorderWidenMulAccumulate(d, BitCast(d16, Set(d, pair)),
                                                   Load(d16, weights), Zero(d), odd_sums);
  return Add(sum, RearrangeToOddPlusEven(even_sums, odd_sums));
#endif
#endif
}

/// Scales the `sum` of one vector of columns, applies the bias and `activation`, and writes `y`.
HWY_INLINE void store_columns(const PackedMatrix& matrix, std::size_t first_column, SumVector sum,
                              float input_scale, Activation activation, float* y) {
  const Tag d;
  auto z = MulAdd(ConvertTo(d, sum),
                  Mul(Load(d, &matrix.column_scales[first_column]), Set(d, input_scale)),
                  Load(d, &matrix.bias[first_column]));
  if (activation != Activation::linear) z = ZeroIfNegative(z);
  if (first_column + lane_count <= matrix.column_count) {
    StoreU(activation == Activation::residual_relu ? Add(z, LoadU(d, y + first_column)) : z, d,
           y + first_column);
    return;
  }
  std::array<float, lane_count> tail;
  StoreU(z, d, tail.data());
  for (std::size_t i = first_column; i < matrix.column_count; ++i)
    y[i] = tail[i - first_column] + (activation == Activation::residual_relu ? y[i] : 0);
}

/// Multiplies `batch_size` input vectors, which share each load of the weights. A tile is the
/// columns whose sums are in registers together.
template <std::size_t batch_size>
HWY_NOINLINE void multiply_batch(const PackedMatrix& matrix, const float* x, float* y,
                                 Activation activation) {
  constexpr std::size_t vectors_per_tile =
      std::min(vectors_per_block, std::bit_floor(max_sum_count / batch_size));
  constexpr std::size_t sum_count = batch_size * vectors_per_tile;
  // A small batch interleaves several accumulators, to hide the latency of vpdpwssd.
  constexpr std::size_t accumulator_count = lane_count < 16 || sum_count >= 8 ? 1
                                            : sum_count >= 4                  ? 2
                                                                              : 4;
  const std::size_t padded_row_count = (matrix.row_count + 7) / 8 * 8;
  const std::size_t stride = (padded_row_count + 31) / 32 * 32;
  HWY_ALIGN std::array<std::int16_t, PackedMatrix::max_row_count> quantised_inputs;
  std::array<float, batch_size> input_scales;
  for (std::size_t n = 0; n < batch_size; ++n) {
    std::fill_n(&quantised_inputs[n * stride + padded_row_count - 8], 8, 0);
    input_scales[n] = quantise({x + n * matrix.row_count, matrix.row_count},
                               matrix.max_quantised_input, &quantised_inputs[n * stride]);
  }

  for (std::size_t first_column = 0; first_column < matrix.column_count;
       first_column += vectors_per_tile * lane_count) {
    const std::size_t block_offset = first_column % PackedMatrix::block_size;
    const std::int16_t* next_weights =
        &matrix.weights[(first_column - block_offset) * padded_row_count + 2 * block_offset];
    SumVector sums[accumulator_count * sum_count];
    HWY_UNROLL(32)
    for (SumVector& sum : sums) sum = Zero(hn::RebindToSigned<Tag>{});
    for (std::size_t i = 0; i < padded_row_count; i += 2 * accumulator_count,
                     next_weights += 2 * accumulator_count * PackedMatrix::block_size) {
      HWY_UNROLL(32)
      for (std::size_t k = 0; k < accumulator_count * sum_count; ++k) {
        const std::size_t accumulator_index = k / sum_count;
        sums[k] = accumulate_pair_products(
            &quantised_inputs[k / vectors_per_tile % batch_size * stride + i +
                              2 * accumulator_index],
            next_weights +
                2 * (accumulator_index * vectors_per_block + k % vectors_per_tile) * lane_count,
            sums[k]);
      }
    }
    HWY_UNROLL(32)
    for (std::size_t k = sum_count; k < accumulator_count * sum_count; ++k)
      sums[k % sum_count] = Add(sums[k % sum_count], sums[k]);
    HWY_UNROLL(32)
    for (std::size_t k = 0; k < sum_count; ++k) {
      const std::size_t n = k / vectors_per_tile;
      store_columns(matrix, first_column + k % vectors_per_tile * lane_count, sums[k],
                    input_scales[n], activation, y + n * matrix.column_count);
    }
  }
}

template <std::size_t batch_size = max_batch_size>
HWY_INLINE void multiply_in_batches(const PackedMatrix& matrix, FloatSpan x, float* y,
                                    Activation activation) {
  while (x.size() >= batch_size * matrix.row_count &&
         (batch_size == 1 || batch_size * (matrix.row_count + 32) <= PackedMatrix::max_row_count)) {
    multiply_batch<batch_size>(matrix, x.data(), y, activation);
    x = x.subspan(batch_size * matrix.row_count);
    y += batch_size * matrix.column_count;
  }
  if constexpr (batch_size > 1) multiply_in_batches<batch_size - 1>(matrix, x, y, activation);
}

void Multiply(const PackedMatrix& matrix, FloatSpan x, float* y, Activation activation) {
  multiply_in_batches(matrix, x, y, activation);
}

}  // namespace earmark::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace earmark::simd {

HWY_EXPORT(Multiply);

PackedMatrix::PackedMatrix(FloatSpan matrix, FloatSpan biases)
    : row_count(matrix.size() / biases.size()),
      column_count(biases.size()),
      bias(biases.begin(), biases.end()) {
  if (row_count > max_row_count)
    throw Error("a dense layer has {} inputs, but the maximum is {}", row_count, max_row_count);
  bias.resize((column_count + block_size - 1) / block_size * block_size);
  column_scales.resize(bias.size(), 1e-20F);
  for_each_row(matrix, column_count, [&](FloatSpan row) {
    for (std::size_t i = 0; i < row.size(); ++i)
      column_scales[i] = std::max(column_scales[i], std::abs(row[i]) / 2047);
  });
  std::vector<std::int32_t> weight_l1_norms(bias.size(), 1);
  const std::size_t padded_row_count = (row_count + 7) / 8 * 8;
  weights.resize(bias.size() * padded_row_count);
  for (std::size_t row = 0; row < row_count; ++row) {
    for (std::size_t column = 0; column < column_count; ++column) {
      const auto weight = static_cast<std::int16_t>(
          std::lrint(matrix[row * column_count + column] / column_scales[column]));
      weights[(column / block_size * padded_row_count + row / 2 * 2) * block_size +
              column % block_size * 2 + row % 2] = weight;
      weight_l1_norms[column] += std::abs(weight);
    }
  }
  max_quantised_input =
      static_cast<float>(std::min(INT32_MAX / std::ranges::max(weight_l1_norms) - 1, INT16_MAX));
}

void PackedMatrix::multiply(FloatSpan x, std::span<float> y, Activation activation) const {
  HWY_DYNAMIC_DISPATCH(Multiply)(*this, x, y.data(), activation);
}

}  // namespace earmark::simd
#endif
