// EM's start.
#pragma once

#include <cstddef>
#include <random>
#include <vector>

#include "training/class_rows.hpp"

namespace fastbayes::detail {

// Up to `count` centres, one after the other; fewer if the rows are not that many distinct ones.
// Distances are between (x - mean) * scales. A row of weight 2 acts as that row twice in a row.
std::vector<double> k_means(const ClassRows& members, const double* mean,
                            const std::vector<double>& scales, std::size_t count,
                            std::mt19937_64& engine);

// For each feature, its range if it is among the `features` and takes only a few values in all the
// classes' rows, as a flag or a rating does, and else 0.
std::vector<double> ranges_of_few_values(const std::vector<ClassRows>& classes,
                                         std::vector<std::size_t> features);

}  // namespace fastbayes::detail
