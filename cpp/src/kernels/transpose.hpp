// These kernels transpose the caller's rows into strips, and strips back into rows.
//
// Shuffles across the 16-byte pieces of a vector are slow, so the loads do that half of a
// transposition: each piece comes from another row. Cheap shuffles inside the pieces do the rest.
#pragma once

#include "kernels/vector.hpp"

namespace fastbayes::detail {
namespace {

// Reads a vector whose pieces lie `stride` bytes apart. Inserting a piece is one instruction, but
// it takes a multiply-add unit. `Blend` uses a broadcast and a blend, which spare that unit.
template <class T, bool Blend = false, size_t Bytes = vector_bytes>
FASTBAYES_INLINE Vector<T, Bytes> read_pieces(const char* from, ptrdiff_t stride) {
  using V = Vector<T, Bytes>;
  if constexpr (Bytes == piece_bytes) {
    return read<V>(from);
  } else {
    const Vector<T, Bytes / 2> halves[] = {
        read_pieces<T, Blend, Bytes / 2>(from, stride),
        read_pieces<T, Blend, Bytes / 2>(from + times(Bytes / 2 / piece_bytes, stride), stride)};
#ifdef __AVX__
    if constexpr (Bytes == 32 && Blend) {
      __m256 high = _mm256_broadcast_ps(reinterpret_cast<const __m128*>(from + stride));
      // The empty asm keeps the compiler from turning the pair back into an insertion.
      asm("" : "+x"(high));
      return reinterpret<V>(
          _mm256_blend_ps(_mm256_castps128_ps256(reinterpret<__m128>(halves[0])), high, 0xf0));
    } else if constexpr (Bytes == 32) {
      return reinterpret<V>(
          _mm256_set_m128(reinterpret<__m128>(halves[1]), reinterpret<__m128>(halves[0])));
    }
#endif
#ifdef __AVX512F__
    if constexpr (Bytes == 64) {
      return reinterpret<V>(
          _mm512_insertf32x8(_mm512_castps256_ps512(reinterpret<__m256>(halves[0])),
                             reinterpret<__m256>(halves[1]), 1));
    }
#endif
    return read<V>(halves);
  }
}

// With four pieces to a vector, loading two at a time halves the loads for one more shuffle.
#if defined(__AVX512F__) && FASTBAYES_VECTOR_BYTES == 64
constexpr size_t pieces_at_once = 2;

// Makes `first` what read_pieces gives at `from`, and `second` what it gives one piece later.
template <class T>
FASTBAYES_INLINE void read_piece_pairs(const char* from, ptrdiff_t stride, Vector<T>& first,
                                       Vector<T>& second) {
  const auto two_rows = [stride](const char* row) __attribute__((always_inline)) {
    return _mm512_insertf32x8(_mm512_castps256_ps512(read<__m256>(row)), read<__m256>(row + stride),
                              1);
  };
  const __m512 upper = two_rows(from);
  const __m512 lower = two_rows(from + 2 * stride);
  first = reinterpret<Vector<T>>(_mm512_shuffle_f32x4(upper, lower, 0x88));
  second = reinterpret<Vector<T>>(_mm512_shuffle_f32x4(upper, lower, 0xdd));
}
#else
constexpr size_t pieces_at_once = 1;

// Other widths never call this, but the discarded branch that names it needs a declaration.
template <class T>
void read_piece_pairs(const char* from, ptrdiff_t stride, Vector<T>& first, Vector<T>& second);
#endif

// Returns the lane of two vectors a and b that a lane of their interleaving takes. In every piece,
// that alternates runs of `Run` numbers from the low or high halves of the pieces of a and b.
template <class T, size_t Run, bool High>
constexpr int interleaved_lane(size_t lane) {
  const size_t within = lane % piece_size<T>;
  const size_t run = within / Run;
  return static_cast<int>(lane - within + (High ? piece_size<T> / 2 : 0) + run / 2 * Run +
                          within % Run + run % 2 * lanes<T>);
}

template <class T, size_t Run, bool High, size_t... Lane>
FASTBAYES_INLINE Vector<T> interleave(Vector<T> a, Vector<T> b) {
  if constexpr (sizeof...(Lane) < lanes<T>) {
    return interleave<T, Run, High, Lane..., sizeof...(Lane)>(a, b);
  } else {
    return FASTBAYES_SHUFFLE(a, b, interleaved_lane<T, Run, High>(Lane)...);
  }
}

// Transposes the square that the same piece of piece_size vectors makes, for every piece at once.
template <class T>
FASTBAYES_INLINE void transpose_pieces(Vector<T>* v) {
  static_assert(piece_size<T> == 2 || piece_size<T> == 4);
  const Vector<T> low = interleave<T, 1, false>(v[0], v[1]);
  const Vector<T> high = interleave<T, 1, true>(v[0], v[1]);
  if constexpr (piece_size<T> == 2) {
    v[0] = low;
    v[1] = high;
  } else {
    const Vector<T> next_low = interleave<T, 1, false>(v[2], v[3]);
    const Vector<T> next_high = interleave<T, 1, true>(v[2], v[3]);
    v[0] = interleave<T, 2, false>(low, next_low);
    v[1] = interleave<T, 2, true>(low, next_low);
    v[2] = interleave<T, 2, false>(high, next_high);
    v[3] = interleave<T, 2, true>(high, next_high);
  }
}

// Calls body(first) for runs of `Size` columns that cover `count` >= Size columns. The last run
// overlaps the one before rather than reaching past the row.
template <size_t Size, class Body>
FASTBAYES_INLINE void for_each_run(size_t count, Body body) {
  const size_t last = count - Size;
  for (size_t first = 0; first < last; first += Size) body(first);
  body(last);
}

// Reads the next Pieces * piece_size columns of one vector of rows, and subtracts the centre.
template <class T, size_t Pieces, bool Blend = false>
FASTBAYES_INLINE void read_columns(const char* rows, ptrdiff_t row_bytes, const T* centre,
                                   Vector<T>* columns) {
  constexpr size_t size = piece_size<T>;
  for (size_t i = 0; i < size; ++i) {
    const char* from = rows + times(i, row_bytes);
    if constexpr (Pieces == 1) {
      columns[i] = read_pieces<T, Blend>(from, times(size, row_bytes));
    } else {
      read_piece_pairs<T>(from, times(size, row_bytes), columns[i], columns[size + i]);
    }
  }
  for (size_t at = 0; at < Pieces * size; at += size) {
    const Vector<T> origin = read_pieces<T>(reinterpret_cast<const char*>(centre + at), 0);
    for (size_t i = 0; i < size; ++i) columns[at + i] -= origin;
    transpose_pieces<T>(columns + at);
  }
}

template <class T, size_t Pieces>
FASTBAYES_INLINE void transpose_columns(const char* top, ptrdiff_t row_bytes, const T* centre,
                                        T* lines) {
#pragma GCC unroll 3
  for (size_t part = 0; part < strip_vectors; ++part) {
    if (part != 0) top += times(lanes<T>, row_bytes);
    // Without the empty asm, the compiler would keep a pointer for every row, and run out of
    // registers.
    asm("" : "+r"(top));
    Vector<T> columns[Pieces * piece_size<T>];
    read_columns<T, Pieces>(top, row_bytes, centre, columns);
    for (size_t i = 0; i < Pieces * piece_size<T>; ++i) {
      write_part(lines + i * strip_rows<T>, part, columns[i]);
    }
  }
}

template <class T, class Input>
FASTBAYES_INLINE void convert(const char* __restrict from, size_t count, T centre,
                              T* __restrict to) {
  for (size_t i = 0; i < count; ++i) {
    to[i] = static_cast<T>(read<Input>(from + i * sizeof(Input))) - centre;
  }
}

// Loads whole strips of rows that are runs of T, each at least a piece long.
template <class T>
void load_rows(const Source& source, size_t strips, const T* centre, T* tile) {
  const Source from = source;
  with_count<pieces_at_once>(from.columns / piece_size<T>, [&](auto pieces) {
    for (size_t s = 0; s < strips; ++s) {
      const char* rows = from.data + times(s * strip_rows<T>, from.row_bytes);
      T* strip = strip_of(tile, from.columns, s);
      for_each_run<pieces.value * piece_size<T>>(
          from.columns, [&](size_t first) __attribute__((always_inline)) {
            transpose_columns<T, pieces.value>(rows + first * sizeof(T), from.row_bytes,
                                               centre + first, strip + first * strip_rows<T>);
          });
    }
  });
}

// Loads whole strips of contiguous rows that are shorter than a piece. With the width a constant,
// the compiler finds the shuffles.
template <class T, size_t Width>
void load_short_rows(const char* __restrict rows, size_t strips, const T* __restrict centre,
                     T* __restrict strip) {
  for (size_t s = 0; s < strips; ++s) {
#pragma GCC unroll 1
    for (size_t lane = 0; lane < strip_rows<T>; ++lane) {
      for (size_t j = 0; j < Width; ++j) {
        strip[j * strip_rows<T> + lane] =
            read<T>(rows + (lane * Width + j) * sizeof(T)) - centre[j];
      }
    }
    rows += Width * strip_rows<T> * sizeof(T);
    strip += Width * strip_rows<T>;
  }
}

// Loads whole strips of rows that are runs of another type, by converting each into `staging`
// first.
template <class T, class Input>
void load_converted_rows(const Source& source, size_t strips, const T* centre, T* staging,
                         T* tile) {
  const size_t d = source.columns;
  const bool is_contiguous = source.row_bytes == times(d, sizeof(Input));
  const size_t runs = is_contiguous ? 1 : strip_rows<T>;
  const Source staged = {
      reinterpret_cast<const char*>(staging), {}, strip_rows<T>, d, times(d, sizeof(T)), sizeof(T)};
  for (size_t s = 0; s < strips; ++s) {
    for (size_t run = 0; run < runs; ++run) {
      convert<T, Input>(source.data + times(s * strip_rows<T> + run, source.row_bytes),
                        is_contiguous ? strip_rows<T> * d : d, 0, staging + run * d);
    }
    load_rows(staged, 1, centre, strip_of(tile, d, s));
  }
}

// Loads one vector of rows into its lanes of a strip.
template <class T>
void load_part(const char* rows, ptrdiff_t row_bytes, size_t d, const T* centre, T* lines) {
  for_each_run<piece_size<T>>(
      d, [&](size_t first) __attribute__((always_inline)) {
        Vector<T> columns[piece_size<T>];
        read_columns<T, 1>(rows + first * sizeof(T), row_bytes, centre + first, columns);
        for (size_t i = 0; i < piece_size<T>; ++i) {
          write(lines + (first + i) * strip_rows<T>, columns[i]);
        }
      });
}

// Loads the strip that the rows do not fill. They are copied first, so that no vector reads past
// the last one.
template <class T, class Input>
void load_last_rows(const Source& source, const T* centre, T* staging, T* tile) {
  const size_t d = source.columns;
  const size_t s = source.rows / strip_rows<T>;
  if (source.rows % strip_rows<T> == 0) return;
  for (size_t lane = 0; lane < strip_rows<T>; lane += lanes<T>) {
    const size_t first = s * strip_rows<T> + lane;
    const bool is_spare = first >= source.rows;
    // A vector with only spare lanes reads the last row over and over, with a step of 0.
    const size_t staged_rows = is_spare ? 1 : lanes<T>;
    for (size_t i = 0; i < staged_rows; ++i) {
      const size_t row = smaller(first + i, source.rows - 1);
      convert<T, Input>(source.data + times(row, source.row_bytes), d, 0, staging + i * d);
    }
    load_part(reinterpret_cast<const char*>(staging), is_spare ? 0 : times(d, sizeof(T)), d, centre,
              strip_of(tile, d, s) + lane);
  }
}

// Loads whole strips from columns that are runs of Input, which need no transposition.
template <class T, class Input>
void load_columns(const Source& source, size_t strips, const T* centre, T* tile) {
  constexpr size_t line_bytes = strip_rows<T> * sizeof(Input);
  const size_t run_bytes = strips * line_bytes;
  for (size_t j = 0; j < source.columns; ++j) {
    const char* column = source.data + times(j, source.column_bytes);
    // The hardware follows only a few streams, and here every column is one.
    for (size_t ahead = run_bytes; ahead < 2 * run_bytes + cache_line_bytes;
         ahead += cache_line_bytes) {
      prefetch(reinterpret_cast<std::uintptr_t>(column) + ahead);
    }
    for (size_t s = 0; s < strips; ++s) {
      convert<T, Input>(column + s * line_bytes, strip_rows<T>, centre[j],
                        strip_of(tile, source.columns, s) + j * strip_rows<T>);
    }
  }
}

// Loads the strips from `first_strip` on, one number at a time, which suits any layout.
template <class T, class Input>
void load_elements(const Source& source, size_t first_strip, const T* centre, T* tile) {
  const Source from = source;
  for (size_t s = first_strip; s * strip_rows<T> < from.rows; ++s) {
    T* strip = strip_of(tile, from.columns, s);
    for (size_t lane = 0; lane < strip_rows<T>; ++lane) {
      const char* row =
          from.data + times(smaller(s * strip_rows<T> + lane, from.rows - 1), from.row_bytes);
      for (size_t j = 0; j < from.columns; ++j) {
        strip[j * strip_rows<T> + lane] =
            static_cast<T>(read<Input>(row + times(j, from.column_bytes))) - centre[j];
      }
    }
  }
}

// Picks the fastest way to load the whole strips of this layout, and then loads what that leaves.
template <class T, class Input>
void load_as(const Source& source, const T* centre, T* staging, T* tile) {
  constexpr ptrdiff_t item = sizeof(Input);
  size_t whole_strips = source.rows / strip_rows<T>;
  if (source.row_bytes == item) {
    load_columns<T, Input>(source, whole_strips, centre, tile);
  } else if (source.column_bytes == item && source.columns < piece_size<T> &&
             source.type == native_type<T> && source.row_bytes == times(source.columns, item)) {
    with_count<piece_size<T> - 1>(source.columns, [&](auto width) {
      load_short_rows<T, width.value>(source.data, whole_strips, centre, tile);
    });
  } else if (source.column_bytes != item || source.columns < piece_size<T>) {
    whole_strips = 0;
  } else {
    if (source.type == native_type<T>) {
      load_rows(source, whole_strips, centre, tile);
    } else {
      load_converted_rows<T, Input>(source, whole_strips, centre, staging, tile);
    }
    return load_last_rows<T, Input>(source, centre, staging, tile);
  }
  load_elements<T, Input>(source, whole_strips, centre, tile);
}

// Only rows that float holds exactly are ever loaded as float, so no code is made for the others.
template <class T>
void load(const Source& source, const T* centre, T* staging, T* tile) {
  with_type(source.type, [&](auto zero) {
    using Input = decltype(zero);
    if constexpr (sizeof(T) == sizeof(double) || sizeof(Input) <= 2 || is_float32<Input>)
      load_as<T, Input>(source, centre, staging, tile);
  });
}

template <class T>
void blank(Tile<T> x, T marker, T other_marker, const T* centre) {
  const Vector<T> missing = broadcast(static_cast<T>(__builtin_nan("")));
  for (size_t s = 0; s < x.strips; ++s) {
    for (size_t j = 0; j < x.lines; ++j) {
      T* line = strip_of(x.data, x.lines, s) + j * strip_rows<T>;
      for (size_t part = 0; part < strip_vectors; ++part) {
        const Vector<T> value = read_part(line, part);
        write_part(line, part,
                   ((value == marker) | (value == other_marker)) ? missing : value - centre[j]);
      }
    }
  }
}

// Stores whole strips of rows that are shorter than a piece. With the width a constant, the
// compiler finds the shuffles.
template <class T, size_t Width>
void store_short_rows(const T* __restrict strip, size_t strips, T* __restrict out) {
  for (size_t s = 0; s < strips; ++s) {
#pragma GCC unroll 1
    for (size_t lane = 0; lane < strip_rows<T>; ++lane) {
      for (size_t j = 0; j < Width; ++j) out[lane * Width + j] = strip[j * strip_rows<T> + lane];
    }
    strip += Width * strip_rows<T>;
    out += Width * strip_rows<T>;
  }
}

template <class T>
void store(Tile<T> values, size_t rows, T* out) {
  constexpr size_t size = piece_size<T>;
  const size_t width = values.lines;
  const size_t vector_rows = rows - rows % (width < size ? strip_rows<T> : lanes<T>);
  const auto column_of = [&](size_t row) {
    return strip_of(values.data, width, row / strip_rows<T>) + row % strip_rows<T>;
  };
  if (width < size) {
    with_count<size - 1>(width, [&](auto count) {
      store_short_rows<T, count.value>(values.data, rows / strip_rows<T>, out);
    });
  } else {
    for (size_t row = 0; row < vector_rows; row += lanes<T>) {
      const T* column = column_of(row);
      for_each_run<size>(
          width, [&](size_t first) __attribute__((always_inline)) {
            Vector<T> v[size];
            for (size_t i = 0; i < size; ++i)
              v[i] = read_part(column + (first + i) * strip_rows<T>, 0);
            transpose_pieces<T>(v);
            for (size_t lane = 0; lane < lanes<T>; ++lane) {
              __builtin_memcpy(
                  out + (row + lane) * width + first,
                  reinterpret_cast<const char*>(&v[lane % size]) + lane / size * piece_bytes,
                  piece_bytes);
            }
          });
    }
  }
  for (size_t row = vector_rows; row < rows; ++row) {
    const T* column = column_of(row);
    for (size_t j = 0; j < width; ++j) out[row * width + j] = column[j * strip_rows<T>];
  }
}

}  // namespace
}  // namespace fastbayes::detail
