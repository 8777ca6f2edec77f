// Vectorised inner loops.
#include "dsp/simd.hpp"

#include <array>
#include <cmath>
#include <cstdlib>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dsp/simd.cpp"
#include <hwy/foreach_target.h>

#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace earmark::simd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using VectorTag = hn::ScalableTag<float>;
using ScalarTag = hn::CappedTag<float, 1>;

/// Calls callback(tag, i) over [0, n): by whole vectors, then one value at a time.
template <typename Callback>
HWY_INLINE void for_each_vector(std::size_t n, Callback callback) {
  const std::size_t lane_count = Lanes(VectorTag{});
  std::size_t i = 0;
  for (; i + lane_count <= n; i += lane_count) callback(VectorTag{}, i);
  for (; i < n; ++i) callback(ScalarTag{}, i);
}

template <typename Function>
HWY_INLINE void transform_in_place(std::span<float> x, Function function) {
  for_each_vector(x.size(), [&](auto d, std::size_t i)
                                HWY_ATTR { StoreU(function(d, LoadU(d, &x[i])), d, &x[i]); });
}

/// Folds add_term(tag, i, partial_sum) over [0, n). Four accumulators hide the latency of addition.
template <typename AddTerm>
HWY_INLINE float accumulate_terms(std::size_t n, AddTerm add_term) {
  const VectorTag d;
  const std::size_t lane_count = Lanes(d);
  std::size_t i = 0;
  auto sum0 = Zero(d);
  auto sum1 = Zero(d);
  auto sum2 = Zero(d);
  auto sum3 = Zero(d);
  for (; i + 4 * lane_count <= n; i += 4 * lane_count) {
    sum0 = add_term(d, i, sum0);
    sum1 = add_term(d, i + lane_count, sum1);
    sum2 = add_term(d, i + 2 * lane_count, sum2);
    sum3 = add_term(d, i + 3 * lane_count, sum3);
  }
  for (; i + lane_count <= n; i += lane_count) sum0 = add_term(d, i, sum0);
  auto tail_sum = Zero(ScalarTag{});
  for (; i < n; ++i) tail_sum = add_term(ScalarTag{}, i, tail_sum);
  return GetLane(SumOfLanes(d, Add(Add(sum0, sum1), Add(sum2, sum3)))) + GetLane(tail_sum);
}

float Sum(FloatSpan x) {
  return accumulate_terms(x.size(), [&](auto d, std::size_t i, auto partial_sum)
                                        HWY_ATTR { return Add(partial_sum, LoadU(d, &x[i])); });
}

float Dot(FloatSpan a, FloatSpan b) {
  return accumulate_terms(a.size(), [&](auto d, std::size_t i, auto partial_sum) HWY_ATTR {
    return MulAdd(LoadU(d, &a[i]), LoadU(d, &b[i]), partial_sum);
  });
}

float ComputeSquaredDistance(FloatSpan a, FloatSpan b) {
  return accumulate_terms(a.size(), [&](auto d, std::size_t i, auto partial_sum) HWY_ATTR {
    const auto difference = Sub(LoadU(d, &a[i]), LoadU(d, &b[i]));
    return MulAdd(difference, difference, partial_sum);
  });
}

float SumSquaredDeviations(FloatSpan x, float centre) {
  return accumulate_terms(x.size(), [&](auto d, std::size_t i, auto partial_sum) HWY_ATTR {
    const auto deviation = Sub(LoadU(d, &x[i]), Set(d, centre));
    return MulAdd(deviation, deviation, partial_sum);
  });
}

// The last vector may overlap the one before it.
std::size_t FindMaxIndex(FloatSpan x) {
  const VectorTag d;
  const std::size_t lane_count = Lanes(d);
  if (x.size() < lane_count) return argmax(x);
  const std::size_t last_start = x.size() - lane_count;
  auto maximum = LoadU(d, &x[last_start]);
  for (std::size_t i = 0; i < last_start; i += lane_count) maximum = Max(maximum, LoadU(d, &x[i]));
  maximum = MaxOfLanes(d, maximum);
  for (std::size_t i = 0; i < x.size(); i += lane_count) {
    const std::size_t start = std::min(i, last_start);
    const auto lane_index = FindFirstTrue(d, Eq(LoadU(d, &x[start]), maximum));
    if (lane_index >= 0) return start + static_cast<std::size_t>(lane_index);
  }
  return 0;  // The maximum is NaN.
}

void AddVector(FloatSpan x, std::span<float> y) {
  for_each_vector(y.size(), [&](auto d, std::size_t i) HWY_ATTR {
    StoreU(Add(LoadU(d, &x[i]), LoadU(d, &y[i])), d, &y[i]);
  });
}

/// AddMatrixProduct for the columns from `first_column` on, in blocks whose sums stay in registers.
/// Returns the index of the first unprocessed column.
template <std::size_t vector_count, typename Tag>
HWY_INLINE std::size_t accumulate_columns(Tag d, FloatSpan x, FloatSpan matrix, std::span<float> y,
                                          std::size_t first_column) {
  const std::size_t lane_count = Lanes(d);
  for (; first_column + vector_count * lane_count <= y.size();
       first_column += vector_count * lane_count) {
    hn::Vec<Tag> sums[vector_count];
    for (std::size_t v = 0; v < vector_count; ++v)
      sums[v] = LoadU(d, &y[first_column + v * lane_count]);
    for (std::size_t i = 0; i < x.size(); ++i) {
      const float* row = &matrix[i * y.size() + first_column];
      const auto factor = Set(d, x[i]);
      for (std::size_t v = 0; v < vector_count; ++v) {
        sums[v] = MulAdd(factor, LoadU(d, row + v * lane_count), sums[v]);
      }
    }
    for (std::size_t v = 0; v < vector_count; ++v)
      StoreU(sums[v], d, &y[first_column + v * lane_count]);
  }
  return first_column;
}

void AddMatrixProduct(FloatSpan x, FloatSpan matrix, std::span<float> y) {
  std::size_t next_column = accumulate_columns<8>(VectorTag{}, x, matrix, y, 0);
  next_column = accumulate_columns<4>(VectorTag{}, x, matrix, y, next_column);
  next_column = accumulate_columns<2>(VectorTag{}, x, matrix, y, next_column);
  next_column = accumulate_columns<1>(VectorTag{}, x, matrix, y, next_column);
  accumulate_columns<1>(ScalarTag{}, x, matrix, y, next_column);
}

/// Loads the values at even and at odd indices. LoadInterleaved2 takes twice as long.
template <typename Tag, typename Vector>
HWY_INLINE void load_pairs(Tag d, const float* pairs, Vector& even, Vector& odd) {
  if constexpr (MaxLanes(d) == 1) {
    even = LoadU(d, pairs);
    odd = LoadU(d, pairs + 1);
  } else {
    even = ConcatEven(d, LoadU(d, pairs + Lanes(d)), LoadU(d, pairs));
    odd = ConcatOdd(d, LoadU(d, pairs + Lanes(d)), LoadU(d, pairs));
  }
}

template <typename Tag, typename Vector>
HWY_INLINE Vector compute_clamped_exp(Tag d, Vector x) {
  return hn::Exp(d, Min(Max(x, Set(d, -60.0F)), Set(d, 60.0F)));
}

void Log(std::span<float> x) {
  transform_in_place(x, [](auto d, auto v) HWY_ATTR { return hn::Log(d, v); });
}

void Exp(std::span<float> x) {
  transform_in_place(x, [](auto d, auto v) HWY_ATTR { return compute_clamped_exp(d, v); });
}

void SquareRoot(std::span<float> x) {
  transform_in_place(x, [](auto /*d*/, auto v) HWY_ATTR { return hn::Sqrt(v); });
}

void Sigmoid(std::span<float> x) {
  transform_in_place(x, [](auto d, auto v) HWY_ATTR {
    return Div(Set(d, 1.0F), Add(Set(d, 1.0F), compute_clamped_exp(d, Neg(v))));
  });
}

void Tanh(std::span<float> x) {
  transform_in_place(x, [](auto d, auto v) HWY_ATTR {
    const auto exp_2x = compute_clamped_exp(d, Add(v, v));
    return Div(Sub(exp_2x, Set(d, 1.0F)), Add(exp_2x, Set(d, 1.0F)));
  });
}

void FromInt16(std::span<const std::int16_t> samples, std::span<float> out) {
  for_each_vector(samples.size(), [&](auto d, std::size_t i) HWY_ATTR {
    const hn::Rebind<std::int16_t, decltype(d)> d16;
    const hn::Rebind<std::int32_t, decltype(d)> d32;
    const auto value = ConvertTo(d, PromoteTo(d32, LoadU(d16, &samples[i])));
    StoreU(Mul(value, Set(d, 1.0F / 32768)), d, &out[i]);
  });
}

void FromFloat(FloatSpan samples, float max_magnitude, std::span<float> out) {
  // Magnitudes under 1e-12 also become 0: their squares would be denormal, which is slow.
  for_each_vector(samples.size(), [&](auto d, std::size_t i) HWY_ATTR {
    const auto value = LoadU(d, &samples[i]);
    const auto is_valid =
        And(Le(Abs(value), Set(d, max_magnitude)), Gt(Abs(value), Set(d, 1e-12F)));
    StoreU(IfThenElseZero(is_valid, value), d, &out[i]);
  });
}

void Deinterleave(FloatSpan samples, std::size_t channel_count, float* out, std::size_t stride) {
  const std::size_t frame_count = samples.size() / channel_count;
  if (channel_count == 2) {
    for_each_vector(frame_count, [=](auto d, std::size_t i) HWY_ATTR {
      hn::Vec<decltype(d)> left, right;
      load_pairs(d, &samples[2 * i], left, right);
      StoreU(left, d, out + i);
      StoreU(right, d, out + stride + i);
    });
  } else if (channel_count == 3) {
    for_each_vector(frame_count, [=](auto d, std::size_t i) HWY_ATTR {
      hn::Vec<decltype(d)> first, second, third;
      LoadInterleaved3(d, &samples[3 * i], first, second, third);
      StoreU(first, d, out + i);
      StoreU(second, d, out + stride + i);
      StoreU(third, d, out + 2 * stride + i);
    });
  } else {
    for (std::size_t channel = 0; channel < channel_count; ++channel) {
      for (std::size_t i = 0; i < frame_count; ++i)
        out[channel * stride + i] = samples[i * channel_count + channel];
    }
  }
}

void PackWindowed(FloatSpan a, float a_offset, FloatSpan b, float b_offset, FloatSpan window,
                  std::span<float> z) {
  for_each_vector(window.size(), [&](auto d, std::size_t i) HWY_ATTR {
    const auto weight = LoadU(d, &window[i]);
    StoreInterleaved2(Mul(Sub(LoadU(d, &a[i]), Set(d, a_offset)), weight),
                      Mul(Sub(LoadU(d, &b[i]), Set(d, b_offset)), weight), d, &z[2 * i]);
  });
}

// A[k] = (Z[k] + conj Z[M - k]) / 2, and B[k] = (Z[k] - conj Z[M - k]) / 2j.
void UnpackPower(FloatSpan z, std::span<float> a_power, std::span<float> b_power) {
  const std::size_t fft_size = z.size() / 2 - 1;
  for_each_vector(a_power.size(), [&](auto d, std::size_t k) HWY_ATTR {
    hn::Vec<decltype(d)> re, im, mirror_re, mirror_im;
    load_pairs(d, &z[2 * k], re, im);
    load_pairs(d, &z[2 * (fft_size - k - (Lanes(d) - 1))], mirror_re, mirror_im);
    if (Lanes(d) > 1) {
      mirror_re = Reverse(d, mirror_re);
      mirror_im = Reverse(d, mirror_im);
    }
    const auto compute_power = [&](auto x, auto y)
                                   HWY_ATTR { return Mul(MulAdd(x, x, Mul(y, y)), Set(d, 0.25F)); };
    StoreU(compute_power(Add(re, mirror_re), Sub(im, mirror_im)), d, &a_power[k]);
    StoreU(compute_power(Sub(re, mirror_re), Add(im, mirror_im)), d, &b_power[k]);
  });
}

}  // namespace earmark::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace earmark::simd {

// For processors that lower their clock rate under AVX-512, and for benchmarks.
const bool is_avx512_disabled = std::getenv("EARMARK_NO_AVX512") != nullptr &&
                                (hwy::DisableTargets(HWY_AVX3 | HWY_AVX3_DL), true);

HWY_EXPORT(Sum);
HWY_EXPORT(Dot);
HWY_EXPORT(ComputeSquaredDistance);
HWY_EXPORT(SumSquaredDeviations);
HWY_EXPORT(FindMaxIndex);
HWY_EXPORT(AddVector);
HWY_EXPORT(AddMatrixProduct);
HWY_EXPORT(Log);
HWY_EXPORT(Exp);
HWY_EXPORT(SquareRoot);
HWY_EXPORT(Sigmoid);
HWY_EXPORT(Tanh);
HWY_EXPORT(FromInt16);
HWY_EXPORT(FromFloat);
HWY_EXPORT(Deinterleave);
HWY_EXPORT(PackWindowed);
HWY_EXPORT(UnpackPower);

float sum(FloatSpan x) { return HWY_DYNAMIC_DISPATCH(Sum)(x); }
float dot(FloatSpan a, FloatSpan b) { return HWY_DYNAMIC_DISPATCH(Dot)(a, b); }
float compute_squared_distance(FloatSpan a, FloatSpan b) {
  return HWY_DYNAMIC_DISPATCH(ComputeSquaredDistance)(a, b);
}
float sum_squared_deviations(FloatSpan x, float centre) {
  return HWY_DYNAMIC_DISPATCH(SumSquaredDeviations)(x, centre);
}
std::size_t find_max_index(FloatSpan x) { return HWY_DYNAMIC_DISPATCH(FindMaxIndex)(x); }
void add(FloatSpan x, std::span<float> y) { HWY_DYNAMIC_DISPATCH(AddVector)(x, y); }
void add_matrix_product(FloatSpan x, FloatSpan matrix, std::span<float> y) {
  HWY_DYNAMIC_DISPATCH(AddMatrixProduct)(x, matrix, y);
}
void log(std::span<float> x) { HWY_DYNAMIC_DISPATCH(Log)(x); }
void exp(std::span<float> x) { HWY_DYNAMIC_DISPATCH(Exp)(x); }
void sqrt(std::span<float> x) { HWY_DYNAMIC_DISPATCH(SquareRoot)(x); }
void sigmoid(std::span<float> x) { HWY_DYNAMIC_DISPATCH(Sigmoid)(x); }
void tanh(std::span<float> x) { HWY_DYNAMIC_DISPATCH(Tanh)(x); }
void to_float(std::span<const std::int16_t> samples, std::span<float> out) {
  HWY_DYNAMIC_DISPATCH(FromInt16)(samples, out);
}
void to_float(FloatSpan samples, float max_magnitude, std::span<float> out) {
  HWY_DYNAMIC_DISPATCH(FromFloat)(samples, max_magnitude, out);
}
void deinterleave(FloatSpan samples, std::size_t channel_count, std::span<float> out) {
  HWY_DYNAMIC_DISPATCH(Deinterleave)
  (samples, channel_count, out.data(), out.size() / channel_count);
}
void pack_windowed(FloatSpan a, float a_offset, FloatSpan b, float b_offset, FloatSpan window,
                   std::span<float> z) {
  HWY_DYNAMIC_DISPATCH(PackWindowed)(a, a_offset, b, b_offset, window, z);
}
void unpack_power(FloatSpan z, std::span<float> a_power, std::span<float> b_power) {
  HWY_DYNAMIC_DISPATCH(UnpackPower)(z, a_power, b_power);
}

}  // namespace earmark::simd
#endif
