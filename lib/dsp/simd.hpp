// Vectorised inner loops. Highway selects the widest instruction set at run time.
#pragma once

#include <cstdint>
#include <span>

#include "base/row_buffer.hpp"

// Compiles a function of scalar loops, and all its callees, for AVX2 as well as the baseline. That
// target does not enable fused multiply-add, so both versions give identical results.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define EARMARK_AVX2_CLONES [[gnu::flatten, gnu::target_clones("avx2", "default")]]
#else
#define EARMARK_AVX2_CLONES
#endif

namespace earmark::simd {

float sum(FloatSpan x);
float dot(FloatSpan a, FloatSpan b);
float compute_squared_distance(FloatSpan a, FloatSpan b);
/// The sum of (x - centre)^2.
float sum_squared_deviations(FloatSpan x, float centre);
/// The index of the first maximum, or 0 if `x` is empty. For long arrays; see also argmax().
std::size_t find_max_index(FloatSpan x);

/// y += x.
void add(FloatSpan x, std::span<float> y);
/// y += x * matrix, where `matrix` is row-major, with x.size() rows and y.size() columns.
void add_matrix_product(FloatSpan x, FloatSpan matrix, std::span<float> y);

/// In place. `log` needs x > 0, and `exp` saturates rather than overflow.
void log(std::span<float> x);
void exp(std::span<float> x);
void sqrt(std::span<float> x);
void sigmoid(std::span<float> x);
void tanh(std::span<float> x);

/// Converts samples to floats with full scale at 1. NaNs and samples over `max_magnitude` become 0.
void to_float(std::span<const std::int16_t> samples, std::span<float> out);
void to_float(FloatSpan samples, float max_magnitude, std::span<float> out);

/// Writes channel c to `out`, starting at index c * (out.size() / channel_count).
void deinterleave(FloatSpan samples, std::size_t channel_count, std::span<float> out);

/// z[i] = ((a[i] - a_offset) + j (b[i] - b_offset)) window[i], as (real, imaginary) pairs.
void pack_windowed(FloatSpan a, float a_offset, FloatSpan b, float b_offset, FloatSpan window,
                   std::span<float> z);
/// Computes the power spectra of the real signals a and b. `z` is the FFT of a + j b, followed by a
/// copy of its first bin.
void unpack_power(FloatSpan z, std::span<float> a_power, std::span<float> b_power);

}  // namespace earmark::simd
