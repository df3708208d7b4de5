// This kernel finds risks under costs that grow with a row's amounts. model/costs.hpp says what the
// stakes are.
#pragma once

#include "kernels/products.hpp"
#include "kernels/vector.hpp"

namespace fastbayes::detail {
namespace {

// Calls take(first, amounts) for each vector of one column. The last row fills any spare lanes.
template <class T, class Item, class Take>
FASTBAYES_INLINE void for_each_vector_of_column(const char* top, ptrdiff_t step, size_t rows,
                                                size_t padded_rows, Take take) {
  size_t first = 0;
  // A step that is known when compiling lets each vector be read at once.
  if (step == sizeof(Item)) {
    for (; first + lanes<T> <= rows; first += lanes<T>) {
      using Items = Vector<Item, lanes<T> * sizeof(Item)>;
      take(first, __builtin_convertvector(read<Items>(top + first * sizeof(Item)), Vector<T>));
    }
  }
  for (; first + lanes<T> <= rows; first += lanes<T>) {
    Vector<T> amounts = {};
    const char* item = top + times(first, step);
#pragma GCC unroll 16
    for (size_t lane = 0; lane < lanes<T>; ++lane, item += step)
      amounts[lane] = static_cast<T>(read<Item>(item));
    take(first, amounts);
  }
  for (; first < padded_rows; first += lanes<T>) {
    Vector<T> amounts = {};
    for (size_t lane = 0; lane < lanes<T>; ++lane)
      amounts[lane] =
          static_cast<T>(read<Item>(top + times(smaller(first + lane, rows - 1), step)));
    take(first, amounts);
  }
}

// This holds what a tile's amounts have shown so far, lane by lane. `greatest` is the greatest
// absolute value, and `least` stays 0 unless an amount is negative.
template <class T>
struct AmountsSeen {
  Vector<T> greatest = {};
  Vector<T> least = {};
  Words are_usable = ~Words{};
};

// Copies each column of amounts to a run of `padded_rows` numbers, with NaN for any unusable one.
template <class T, class Item>
FASTBAYES_INLINE AmountsSeen<T> read_amounts(const Source& rows, AmountColumns<T> amounts,
                                             size_t padded_rows, T* out) {
  AmountsSeen<T> seen;
  for (size_t i = 0; i < amounts.count; ++i, out += padded_rows) {
    for_each_vector_of_column<T, Item>(
        rows.data + times(amounts.columns[i], rows.column_bytes), rows.row_bytes, rows.rows,
        padded_rows, [&](size_t first, Vector<T> amount) __attribute__((always_inline)) {
          const Vector<T> size = amount < T{0} ? -amount : amount;
          const Words is_usable = reinterpret<Words>(size <= amounts.limit) &
                                  reinterpret<Words>(amount != amounts.marker) &
                                  reinterpret<Words>(amount != amounts.other_marker);
          // A number with all its bits set is NaN.
          write(out + first, reinterpret<Words>(amount) | ~is_usable);
          seen.greatest = size > seen.greatest ? size : seen.greatest;
          seen.least = amount < seen.least ? amount : seen.least;
          seen.are_usable &= is_usable;
        });
  }
  return seen;
}

// Multiplies a panel's next columns, one for each class, by the odds. It adds the result, times
// factor_of(amount) for each row, to the block.
template <class T, size_t Actions, class Factor>
FASTBAYES_INLINE void add_stakes(Accumulators<T, Actions>& block, const T* panel, const T* odds,
                                 size_t classes, const T* amounts, Factor factor_of) {
  Accumulators<T, Actions> per_unit;
  for (size_t k = 0; k < classes; ++k) per_unit.add_column(panel, odds, k);
  for (size_t part = 0; part < strip_vectors; ++part) {
    const Vector<T> factor = factor_of(read_part(amounts, part));
    for (size_t a = 0; a < Actions; ++a) block.sums[a][part] += factor * per_unit.sums[a][part];
  }
}

// Writes one panel's lines of the result, for one strip. The stakes of negative amounts are skipped
// if the tile has none, which changes no bits, since those stakes are then 0.
template <class T, size_t Actions>
FASTBAYES_INLINE void weigh_panel(const T* panel, const T* odds, size_t classes,
                                  Rows<const T> amounts, bool has_negatives, T* lines) {
  const Vector<T> zero = {};
  const size_t step = classes * panel_rows;
  Accumulators<T, Actions> block;
  for (size_t k = 0; k < classes; ++k) block.add_column(panel, odds, k);
  for (size_t i = 0; i < amounts.count; ++i, panel += 2 * step) {
    const T* own = amounts.data + i * amounts.stride;
    add_stakes(block, panel + step, odds, classes, own,
               [&](Vector<T> amount) { return amount < zero ? zero : amount; });
    if (!has_negatives) continue;
    add_stakes(block, panel + 2 * step, odds, classes, own,
               [&](Vector<T> amount) { return amount < zero ? -amount : zero; });
  }
  block.write_lines(lines);
}

// Returns a mask that is all set if no row of the strip has two lines below `faint`.
template <class T>
FASTBAYES_INLINE Words lacks_faint_pairs(const T* strip, size_t lines, T faint) {
  Words lacks = ~Words{};
  for (size_t part = 0; part < strip_vectors; ++part) {
    Vector<T> least = read_part(strip, part);
    Vector<T> second = broadcast(faint);
    for (size_t a = 1; a < lines; ++a) {
      const Vector<T> value = read_part(strip + a * strip_rows<T>, part);
      const Vector<T> greater = value > least ? value : least;
      second = greater < second ? greater : second;
      least = value < least ? value : least;
    }
    lacks &= reinterpret<Words>(second >= faint);
  }
  return lacks;
}

template <class T>
Weighed<T> weigh_stakes(Tile<T> odds, const Source& rows, const AmountColumns<T>& amounts,
                        const T* panels, T* room, Tile<T> out) {
  const size_t padded_rows = odds.strips * strip_rows<T>;
  AmountsSeen<T> seen;
  with_type(rows.type, [&](auto zero) {
    seen = read_amounts<T, decltype(zero)>(rows, amounts, padded_rows, room);
  });
  const bool has_negatives = !all_set(reinterpret<Words>(seen.least == T{0}));
  const size_t stakes = odds.lines * (1 + 2 * amounts.count);
  Words are_apart = ~Words{};
  for (size_t s = 0; s < odds.strips; ++s) {
    const Rows<const T> own{room + s * strip_rows<T>, amounts.count, strip_rows<T>, padded_rows};
    T* lines = strip_of(out.data, out.lines, s);
    for (size_t top = 0; top < out.lines; top += panel_rows) {
      with_count<panel_rows>(
          out.lines - top, [&](auto actions) __attribute__((always_inline)) {
            weigh_panel<T, actions.value>(panels + top * stakes, strip_of(odds.data, odds.lines, s),
                                          odds.lines, own, has_negatives,
                                          lines + top * strip_rows<T>);
          });
    }
    are_apart &= lacks_faint_pairs(lines, out.lines, least_trusted_regret<T>);
  }
  const auto greater = [](auto low, auto high) { return low > high ? low : high; };
  const Vector<T, piece_bytes> last = fold<T, piece_bytes>(seen.greatest, greater);
  T greatest = 0;
  for (size_t lane = 0; lane < piece_size<T>; ++lane) greatest = greater(greatest, last[lane]);
  return {greatest, all_set(seen.are_usable), !all_set(are_apart)};
}

}  // namespace
}  // namespace fastbayes::detail
