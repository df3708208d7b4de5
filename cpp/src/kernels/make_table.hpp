// This header fills every slot of a KernelTable, at the vector width that the including file has
// chosen.
#pragma once

#include "kernels/cholesky.hpp"
#include "kernels/encoding.hpp"
#include "kernels/fused.hpp"
#include "kernels/gaps.hpp"
#include "kernels/products.hpp"
#include "kernels/reductions.hpp"
#include "kernels/row_distances.hpp"
#include "kernels/row_products.hpp"
#include "kernels/row_reductions.hpp"
#include "kernels/scatter.hpp"
#include "kernels/screen.hpp"
#include "kernels/shares.hpp"
#include "kernels/stakes.hpp"
#include "kernels/table.hpp"
#include "kernels/tails.hpp"
#include "kernels/transpose.hpp"

namespace fastbayes::detail {
namespace {

template <class T>
constexpr TileKernels<T> make_tile_kernels() {
  TileKernels<T> slots{};
  slots.strip_rows = strip_rows<T>;
  slots.vector_rows = lanes<T>;
  slots.load = load<T>;
  slots.blank = blank<T>;
  slots.full_distances = full_distances<T>;
  slots.diagonal_distances = separable_distances<T, true>;
  slots.spherical_distances = separable_distances<T, false>;
  slots.triangular_product = triangular_product<T>;
  slots.diagonal_product = diagonal_product<T>;
  slots.product = product<T>;
  slots.argmax = argmax<T>;
  slots.fused_linear = fused_linear<T>;
  slots.affine = affine<T>;
  slots.sum_groups = sum_groups<T>;
  slots.softmax = softmax<T>;
  slots.weigh_stakes = weigh_stakes<T>;
  slots.square_root = square_root<T>;
  slots.store = store<T>;
  return slots;
}

template <class T>
constexpr RowKernels<T> make_row_kernels() {
  RowKernels<T> slots{};
  slots.load = row_load<T>;
  slots.full_distances = row_full_distances<T>;
  slots.diagonal_distances = row_separable_distances<T, true>;
  slots.spherical_distances = row_separable_distances<T, false>;
  slots.diagonal_product = row_diagonal_product<T>;
  slots.triangular_product = row_triangular_product<T>;
  slots.product = row_product<T>;
  return slots;
}

constexpr KernelTable make_table(const char* name) {
  KernelTable table{};
  table.name = name;
  // AVX-512 has twice the registers, so the sums of the most classes still fit beside the rows.
  if (vector_bytes == 64) table.tuning.short_row_fused_classes = most_fused_classes;
  table.tile64 = make_tile_kernels<double>();
  table.tile32 = make_tile_kernels<float>();
  table.rows64 = make_row_kernels<double>();
  table.rows32 = make_row_kernels<float>();
  table.row.widen = row_widen;
  table.row.rank = row_rank;
  table.row.sum_groups = row_sum_groups;
  table.row.exponentiate = row_exponentiate;
  table.scatter.gather = gather;
  table.scatter.centre = centre;
  table.scatter.add_outer_products = add_outer_products;
  table.scatter.add_squares = add_squares;
  table.scatter.weigh = weigh;
  table.scatter.cholesky = cholesky;
  table.screen.narrow = narrow;
  table.screen.norms = norms;
  table.screen.quadratic = quadratic;
  table.screen.mark_doubtful = mark_doubtful;
  table.screen.mark_doubtful_actions = mark_doubtful_actions;
  table.screen.abandoning_distances = abandoning_distances;
  table.gaps.factor = factor_gaps;
  table.gaps.impute = impute;
  table.gaps.explained = explained;
  table.encoding.read_column = read_column;
  table.encoding.interpolate = interpolate;
  table.shares = shares;
  table.tails = tails;
  table.widen_indices = widen_indices;
  return table;
}

}  // namespace
}  // namespace fastbayes::detail
