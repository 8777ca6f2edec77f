// Range algorithms that C++20 lacks. A `function` may also be a pointer to a member.
#pragma once

#include <cstddef>
#include <functional>
#include <ranges>
#include <type_traits>
#include <vector>

namespace earmark {

/// Returns function(value) for each of `values`, in order.
template <typename Container>
Container transform_to(const auto& values, const auto& function) {
  Container results;
  results.reserve(std::ranges::size(values));
  for (const auto& value : values) results.push_back(std::invoke(function, value));
  return results;
}

/// Returns function(0) to function(count - 1).
template <typename Container>
Container generate_values(std::size_t count, const auto& function) {
  return transform_to<Container>(std::views::iota(std::size_t{0}, count), function);
}

/// Returns 0 to count - 1.
inline std::vector<std::size_t> make_indices(std::size_t count) {
  return generate_values<std::vector<std::size_t>>(count, std::identity{});
}

/// Returns the sum of function(value) over `values`. Unlike std::transform_reduce, it adds from
/// left to right, so the rounding is the same with every standard library.
auto sum_values(const auto& values, const auto& function) {
  std::remove_cvref_t<decltype(std::invoke(function, *std::ranges::begin(values)))> sum{};
  for (const auto& value : values) sum += std::invoke(function, value);
  return sum;
}

/// Returns the sum of function(0) to function(count - 1).
auto sum_terms(std::size_t count, const auto& function) {
  return sum_values(std::views::iota(std::size_t{0}, count), function);
}

void append_values(auto& container, const auto& values) {
  container.insert(container.end(), values.begin(), values.end());
}

}  // namespace earmark
