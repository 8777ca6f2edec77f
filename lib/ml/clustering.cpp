// Clustering by distance (Pohjalainen 2007, sections 4.2.1 and 4.2.2).
#include "ml/clustering.hpp"

#include <cmath>
#include <map>
#include <utility>

#include "base/algorithms.hpp"
#include "dsp/simd.hpp"
#include "ml/gaussian.hpp"

namespace earmark {
namespace {

std::size_t find_nearest_centroid(const RowBuffer& centroids, FloatSpan x) {
  std::pair best_match{simd::compute_squared_distance(centroids[0], x), std::size_t{}};
  for (std::size_t i = 1; i < centroids.get_row_count(); ++i)
    best_match = std::min(best_match, {simd::compute_squared_distance(centroids[i], x), i});
  return best_match.second;
}

ClusterAssignment assign_clusters(const RowBuffer& vectors, const RowBuffer& centroids) {
  return generate_values<ClusterAssignment>(vectors.get_row_count(), [&](std::size_t i) {
    return find_nearest_centroid(centroids, vectors[i]);
  });
}

struct Merge {
  float cost;
  std::size_t target_index;
  std::size_t source_index;
};

// Uses the nearest-neighbour chain algorithm, which needs no distance matrix.
std::vector<Merge> compute_ward_merges(RowBuffer centroids) {
  AlignedFloatVector cluster_sizes(centroids.get_row_count(), 1);
  auto active_indices = make_indices(centroids.get_row_count());
  const auto compute_merge_cost = [&](std::size_t a, std::size_t b) {
    return cluster_sizes[a] * cluster_sizes[b] / (cluster_sizes[a] + cluster_sizes[b]) *
           simd::compute_squared_distance(centroids[a], centroids[b]);
  };
  std::vector<Merge> merges;
  for (ClusterAssignment chain; active_indices.size() > 1;) {
    if (chain.empty()) chain.push_back(active_indices.front());
    const std::size_t top_index = chain.back();
    const std::size_t previous_index = chain.size() > 1 ? chain[chain.size() - 2] : top_index;
    Merge best_merge{
        previous_index == top_index ? INFINITY : compute_merge_cost(top_index, previous_index),
        previous_index, top_index};
    for (const std::size_t other_index : active_indices) {
      if (const float merge_cost = compute_merge_cost(top_index, other_index);
          other_index != top_index && merge_cost < best_merge.cost)
        best_merge = {merge_cost, other_index, top_index};
    }
    if (best_merge.target_index != previous_index) {
      chain.push_back(best_merge.target_index);
      continue;
    }
    cluster_sizes[previous_index] += cluster_sizes[top_index];
    for (std::size_t i = 0; float& value : centroids.get_row(previous_index))
      value += cluster_sizes[top_index] / cluster_sizes[previous_index] *
               (centroids[top_index][i++] - value);
    std::erase(active_indices, top_index);
    chain.resize(chain.size() - 2);
    merges.push_back(best_merge);
  }
  return merges;
}

}  // namespace

ClusterAssignment run_k_means(const RowBuffer& vectors, RowBuffer& centroids) {
  ClusterAssignment assignment;
  for (int iteration = 0; iteration < 100; ++iteration) {
    const ClusterAssignment previous_assignment =
        std::exchange(assignment, assign_clusters(vectors, centroids));
    if (assignment == previous_assignment) break;
    std::vector cluster_moments(centroids.get_row_count(),
                                Moments(vectors.get_column_count(), CovarianceType::diagonal));
    for (std::size_t i = 0; i < vectors.get_row_count(); ++i)
      cluster_moments[assignment[i]].accumulate(vectors[i]);
    for (std::size_t i = 0; i < centroids.get_row_count(); ++i) {
      if (cluster_moments[i].get_total_weight() > 0)
        std::ranges::copy(cluster_moments[i].compute_mean(), centroids.get_row(i).begin());
    }
  }
  return assignment;
}

// If doubling would exceed `cluster_count`, only the clusters with the largest squared error split.
RowBuffer init_centroids_lbg(const RowBuffer& vectors, std::size_t cluster_count) {
  RowBuffer centroids(vectors.get_column_count());
  centroids.append_zero_rows();
  for (ClusterAssignment assignment = run_k_means(vectors, centroids);
       centroids.get_row_count() < cluster_count; assignment = run_k_means(vectors, centroids)) {
    AlignedFloatVector cluster_errors(centroids.get_row_count());
    std::vector<std::pair<float, std::size_t>> farthest_vectors(centroids.get_row_count());
    for (std::size_t i = 0; i < vectors.get_row_count(); ++i) {
      const float squared_error =
          simd::compute_squared_distance(vectors[i], centroids[assignment[i]]);
      cluster_errors[assignment[i]] += squared_error;
      farthest_vectors[assignment[i]] =
          std::max(farthest_vectors[assignment[i]], {squared_error, i});
    }
    while (centroids.get_row_count() < std::min(cluster_count, 2 * cluster_errors.size())) {
      const std::size_t max_error_index = argmax(cluster_errors);
      cluster_errors[max_error_index] = -1;
      const auto new_centroid = centroids.append_zero_rows();
      for (std::size_t i = 0; i < new_centroid.size(); ++i)
        new_centroid[i] = std::lerp(centroids[max_error_index][i],
                                    vectors[farthest_vectors[max_error_index].second][i], 0.01F);
    }
  }
  return centroids;
}

RowBuffer init_centroids_kkz(const RowBuffer& vectors, std::size_t cluster_count) {
  RowBuffer centroids(vectors.get_column_count());
  auto distances = generate_values<AlignedFloatVector>(
      vectors.get_row_count(), [&](std::size_t i) { return simd::dot(vectors[i], vectors[i]); });
  while (centroids.get_row_count() < cluster_count) {
    const FloatSpan farthest_vector = vectors[argmax(distances)];
    for (std::size_t i = 0; i < vectors.get_row_count(); ++i) {
      distances[i] = std::min(simd::compute_squared_distance(vectors[i], farthest_vector),
                              centroids.is_empty() ? INFINITY : distances[i]);
    }
    centroids.append(farthest_vector);
  }
  return centroids;
}

// The initial centroids are evenly spaced input vectors, since a grid in many dimensions would give
// each vector its own cell. The smallest cluster is then removed repeatedly, and its vectors are
// reassigned.
RowBuffer init_centroids_iccr(const RowBuffer& vectors, std::size_t cluster_count) {
  RowBuffer centroids(vectors.get_column_count());
  const std::size_t initial_count =
      std::max(std::min<std::size_t>(vectors.get_row_count() / 4, 200), cluster_count);
  for (std::size_t i = 0; i < initial_count; ++i)
    centroids.append(vectors[i * vectors.get_row_count() / initial_count]);
  for (ClusterAssignment assignment = assign_clusters(vectors, centroids);
       centroids.get_row_count() > cluster_count;) {
    ClusterAssignment cluster_sizes(centroids.get_row_count());
    for (const std::size_t cluster_index : assignment) ++cluster_sizes[cluster_index];
    const std::size_t smallest_index =
        std::ranges::min_element(cluster_sizes) - cluster_sizes.begin();
    const std::size_t last_index = centroids.get_row_count() - 1;
    std::ranges::swap_ranges(centroids.get_row(smallest_index), centroids.get_row(last_index));
    centroids.resize(last_index);
    for (std::size_t i = 0; i < assignment.size(); ++i) {
      assignment[i] = assignment[i] == smallest_index ? find_nearest_centroid(centroids, vectors[i])
                      : assignment[i] == last_index   ? smallest_index
                                                      : assignment[i];
    }
  }
  return centroids;
}

ClusterAssignment run_ward_clustering(const RowBuffer& vectors, std::size_t cluster_count) {
  auto merges = compute_ward_merges(vectors);
  std::ranges::stable_sort(merges, {}, &Merge::cost);
  const std::size_t zero_cost_merge_count =
      std::ranges::upper_bound(merges, 0.0F, {}, &Merge::cost) - merges.begin();
  merges.resize(
      std::max(zero_cost_merge_count,
               vectors.get_row_count() - std::min(cluster_count, vectors.get_row_count())));
  ClusterAssignment assignment = make_indices(vectors.get_row_count());
  for (const Merge& merge : merges) assignment[merge.source_index] = merge.target_index;
  for (std::size_t& cluster_index : assignment) {
    while (assignment[cluster_index] != cluster_index) cluster_index = assignment[cluster_index];
  }
  return assignment;
}

std::size_t renumber_clusters(ClusterAssignment& assignment) {
  std::map<std::size_t, std::size_t> new_indices;
  for (std::size_t& cluster_index : assignment)
    cluster_index = new_indices.try_emplace(cluster_index, new_indices.size()).first->second;
  return new_indices.size();
}

}  // namespace earmark
