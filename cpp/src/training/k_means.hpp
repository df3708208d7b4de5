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

// Those of the `features` that take no more than two values in all the classes' rows.
std::vector<std::size_t> two_valued_features(const std::vector<ClassRows>& classes,
                                             std::vector<std::size_t> features);

}  // namespace fastbayes::detail
