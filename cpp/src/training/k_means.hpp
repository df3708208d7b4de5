// Places the means from which EM starts.
#pragma once

#include <cstddef>
#include <random>
#include <vector>

#include "training/class_rows.hpp"

namespace fastbayes::detail {

// Returns up to `count` centres, one after the other, or fewer if there are not that many distinct
// rows. Distances are measured between the points (x - mean) * scales. A row of weight 2 acts as
// two neighbouring copies of that row.
std::vector<double> k_means(const ClassRows& members, const double* mean,
                            const std::vector<double>& scales, std::size_t count,
                            std::mt19937_64& engine);

// Returns a number for each feature. It is the feature's range if it is among the `features` and
// takes only a few values in all the classes' rows, as a flag or a rating does. Otherwise it is 0.
std::vector<double> ranges_of_few_values(const std::vector<ClassRows>& classes,
                                         std::vector<std::size_t> features);

}  // namespace fastbayes::detail
