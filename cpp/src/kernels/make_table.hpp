// Every kernel, at the vector width that the including file has chosen.
#pragma once

#include "kernels/cholesky.hpp"
#include "kernels/fused.hpp"
#include "kernels/gaps.hpp"
#include "kernels/one_row.hpp"
#include "kernels/products.hpp"
#include "kernels/reductions.hpp"
#include "kernels/scatter.hpp"
#include "kernels/screen.hpp"
#include "kernels/table.hpp"
#include "kernels/tails.hpp"
#include "kernels/transpose.hpp"

namespace fastbayes::detail {
namespace {

template <class T>
constexpr TileKernels<T> make_tile_kernels() {
  return {strip_rows<T>,
          load<T>,
          blank<T>,
          full_distances<T>,
          separable_distances<T, true>,
          separable_distances<T, false>,
          triangular_product<T>,
          diagonal_product<T>,
          product<T>,
          product_lines<T>,
          argmax<T>,
          fused_linear<T>,
          affine<T>,
          sum_groups<T>,
          softmax<T>,
          square_root<T>,
          store<T>};
}

constexpr KernelTable make_table(const char* name, Tuning tuning) {
  return {name,
          tuning,
          make_tile_kernels<double>(),
          make_tile_kernels<float>(),
          {row_full_distances, row_separable_distances<true>, row_separable_distances<false>,
           row_triangular_product, row_product},
          {gather, centre, add_outer_products, add_squares, weigh, cholesky},
          {narrow, norms, quadratic, mark_doubtful, mark_doubtful_actions, abandoning_distances},
          {factor_gaps, impute, explained},
          tails,
          widen_indices};
}

}  // namespace
}  // namespace fastbayes::detail
