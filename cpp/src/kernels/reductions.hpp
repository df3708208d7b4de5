// These kernels take a tile of raw scores to its winners and posteriors.
#pragma once

#include "kernels/elementary.hpp"
#include "kernels/products.hpp"
#include "kernels/vector.hpp"

namespace fastbayes::detail {
namespace {

template <class T>
using Indices = Vector<std::int32_t, lanes<T> * sizeof(std::int32_t)>;

// A Leader keeps the greatest score so far, and its line, for one vector of rows.
template <class T>
class Leader {
 public:
  FASTBAYES_INLINE void start(Vector<T> raw, Affine<T> score) {
    sum_ = raw;
    greatest_ = raw * score.factor + score.offsets[0];
    winner_ = Words{};
  }

  // Offers line k, whose number `candidate` holds in every word. Candidates only grow, so the
  // winner is the greatest that ever led. An integer maximum finds that without taking a
  // multiply-add unit, as a blend would.
  FASTBAYES_INLINE void challenge(Vector<T> raw, Affine<T> score, size_t k, Words candidate) {
    const Vector<T> scored = raw * score.factor + score.offsets[k];
    const Words leading = reinterpret<Words>(greatest_ < scored) & candidate;
    sum_ += raw;
    winner_ = winner_ < leading ? leading : winner_;
    greatest_ = greatest_ > scored ? greatest_ : scored;
  }

  // Writes the winners and their scores, and returns a mask of the rows that were scored. Zero
  // times a sum is NaN unless the sum is finite, and a true comparison is -1, which is `no_winner`.
  FASTBAYES_INLINE Words finish(std::int32_t* index, T* best) const {
    static_assert(no_winner == -1);
    auto bad = sum_ * T{0} != T{0};
    write(index, __builtin_convertvector(reinterpret<decltype(bad)>(winner_) | bad, Indices<T>));
    write(best, greatest_);
    return ~reinterpret<Words>(bad);
  }

 private:
  Vector<T> greatest_;
  // NaN or infinity in any feature reaches the raw scores, and so their sum.
  Vector<T> sum_;
  Words winner_;
};

// Ranks the first `Vectors` vectors of a strip. The rest hold only spare rows, which get index 0
// and the score of that line.
template <class T, size_t Vectors>
FASTBAYES_INLINE Words rank_strip(const T* line, size_t lines, Affine<T> score, std::int32_t* index,
                                  T* best) {
  Leader<T> leaders[strip_vectors];
  for (size_t part = 0; part < strip_vectors; ++part) {
    leaders[part].start(read_part(line, part), score);
  }
  Words candidate = {};
  for (size_t k = 1; k < lines; ++k) {
    line += strip_rows<T>;
    candidate += 1;
    for (size_t part = 0; part < Vectors; ++part) {
      leaders[part].challenge(read_part(line, part), score, k, candidate);
    }
  }
  Words all_won = ~Words{};
  for (size_t part = 0; part < strip_vectors; ++part)
    all_won &= leaders[part].finish(index + part * lanes<T>, best + part * lanes<T>);
  return all_won;
}

template <class T>
bool argmax(Tile<T> raw, Affine<T> score, std::int32_t* index, T* best) {
  Words all_won = ~Words{};
  for_each_fill(raw, [&](size_t first, size_t strips, auto vectors) {
    for (size_t s = first; s < first + strips; ++s) {
      all_won &= rank_strip<T, vectors.value>(strip_of(raw.data, raw.lines, s), raw.lines, score,
                                              index + s * strip_rows<T>, best + s * strip_rows<T>);
    }
  });
  return all_set(all_won);
}

// Replaces each vector of a strip by change(vector, line, part).
template <class T, class Change>
FASTBAYES_INLINE void change_strip(T* strip, size_t lines, Change change) {
  for (size_t k = 0; k < lines; ++k) {
    T* line = strip + k * strip_rows<T>;
#pragma GCC unroll 3
    for (size_t part = 0; part < strip_vectors; ++part) {
      write_part(line, part, change(read_part(line, part), k, part));
    }
  }
}

template <class T>
void affine(Tile<T> raw, Affine<T> score) {
  for (size_t s = 0; s < raw.strips; ++s) {
    change_strip(
        strip_of(raw.data, raw.lines, s), raw.lines,
        [&](Vector<T> value, size_t k, size_t) { return value * score.factor + score.offsets[k]; });
  }
}

// Replaces the raw scores by the odds, exp(score - best), and adds those to `total`.
template <class T>
FASTBAYES_INLINE void exponentiate_strip(T* strip, size_t lines, Affine<T> score, const T* best,
                                         Vector<T>* total) {
  change_strip(
      strip, lines, [&](Vector<T> value, size_t k, size_t part) __attribute__((always_inline)) {
        const Vector<T> weight =
            exp_nonpositive<T>((value * score.factor + score.offsets[k]) - read_part(best, part));
        total[part] += weight;
        return weight;
      });
}

// Replaces the raw scores by score - best, and adds the losers' odds to `others`. The winner's odds
// of 1 are left out, so that its log-posterior keeps its digits.
template <class T>
FASTBAYES_INLINE void subtract_best(T* strip, size_t lines, Affine<T> score,
                                    const std::int32_t* index, const T* best, Vector<T>* others) {
  Vector<T> winner[strip_vectors];
  for (size_t part = 0; part < strip_vectors; ++part) {
    winner[part] = __builtin_convertvector(read<Indices<T>>(index + part * lanes<T>), Vector<T>);
  }
  change_strip(
      strip, lines, [&](Vector<T> value, size_t k, size_t part) __attribute__((always_inline)) {
        const Vector<T> log_ratio =
            (value * score.factor + score.offsets[k]) - read_part(best, part);
        const Vector<T> weight = exp_nonpositive<T>(log_ratio);
        const auto line = static_cast<T>(static_cast<std::int32_t>(k));
        others[part] += winner[part] == line ? Vector<T>{} : weight;
        return log_ratio;
      });
}

template <class T>
void softmax(Tile<T> raw, Affine<T> score, const std::int32_t* index, T* best, Softmax result) {
  for (size_t s = 0; s < raw.strips; ++s, index += strip_rows<T>, best += strip_rows<T>) {
    T* strip = strip_of(raw.data, raw.lines, s);
    Vector<T> total[strip_vectors] = {};
    if (result == Softmax::odds || result == Softmax::posteriors) {
      exponentiate_strip(strip, raw.lines, score, best, total);
      if (result == Softmax::odds) continue;
      for (Vector<T>& part : total) part = T{1} / part;
      change_strip(strip, raw.lines,
                   [&](Vector<T> weight, size_t, size_t part) { return weight * total[part]; });
    } else {
      subtract_best(strip, raw.lines, score, index, best, total);
      for (size_t part = 0; part < strip_vectors; ++part) {
        total[part] = log1p_nonnegative<T>(total[part]);
        write_part(best, part, read_part(best, part) + total[part]);
      }
      if (result == Softmax::log_total) continue;
      change_strip(strip, raw.lines, [&](Vector<T> log_ratio, size_t, size_t part) {
        return log_ratio - total[part];
      });
    }
  }
}

// Writes one line, factor * ln(sum(exp(score))) over the members. The greatest score is taken out
// of the sum first, so that no term overflows.
template <class T>
FASTBAYES_INLINE void sum_group(const T* strip, Affine<T> score, const std::uint32_t* members,
                                size_t count, T factor, T* out) {
  const auto scored = [&](size_t i, size_t part) __attribute__((always_inline)) {
    return read_part(strip + members[i] * strip_rows<T>, part) * score.factor +
           score.offsets[members[i]];
  };
  Vector<T> greatest[strip_vectors];
  // Each total starts as the sum of zero times each raw score, which is NaN unless all are finite.
  Vector<T> totals[strip_vectors] = {};
  for (size_t part = 0; part < strip_vectors; ++part) greatest[part] = scored(0, part);
  for (size_t i = 0; i < count; ++i) {
    for (size_t part = 0; part < strip_vectors; ++part) {
      const Vector<T> value = scored(i, part);
      greatest[part] = greatest[part] > value ? greatest[part] : value;
      totals[part] += read_part(strip + members[i] * strip_rows<T>, part) * T{0};
    }
  }
  const Vector<T> negligible = broadcast(negligible_exponent<T>);
  if (count > 1) {
    for (size_t i = 0; i < count; ++i) {
#pragma GCC unroll 3
      for (size_t part = 0; part < strip_vectors; ++part) {
        const Vector<T> log_ratio = scored(i, part) - greatest[part];
        totals[part] += exp_nonpositive<T>(log_ratio > negligible ? log_ratio : negligible);
      }
    }
  }
  for (size_t part = 0; part < strip_vectors; ++part) {
    const Vector<T> rest = count > 1 ? log1p_nonnegative<T>(totals[part] - T{1}) : totals[part];
    write_part(out, part, (greatest[part] + rest) * factor);
  }
}

template <class T>
void sum_groups(Tile<T> raw, Affine<T> score, Groups groups, T factor, T* out) {
  for (size_t s = 0; s < raw.strips; ++s) {
    const T* strip = strip_of(raw.data, raw.lines, s);
    for (std::uint32_t k = 0; k < groups.count; ++k, out += strip_rows<T>) {
      if (groups.starts == nullptr) {
        sum_group(strip, score, &k, 1, factor, out);
      } else {
        sum_group(strip, score, groups.members + groups.starts[k],
                  groups.starts[k + 1] - groups.starts[k], factor, out);
      }
    }
  }
}

inline void widen_indices(const std::int32_t* __restrict indices, size_t count,
                          char* __restrict int64s) {
  // The next tile's part of the output is prefetched, since it is not in the cache either.
  const size_t bytes = count * sizeof(std::int64_t);
  for (size_t at = bytes; at < 2 * bytes; at += cache_line_bytes)
    prefetch(reinterpret_cast<std::uintptr_t>(int64s) + at);
  for (size_t i = 0; i < count; ++i)
    write(int64s + i * sizeof(std::int64_t), std::int64_t{indices[i]});
}

template <class T>
void square_root(T* values, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    if constexpr (sizeof(T) == sizeof(float)) {
      values[i] = __builtin_sqrtf(values[i]);
    } else {
      values[i] = __builtin_sqrt(values[i]);
    }
  }
}

}  // namespace
}  // namespace fastbayes::detail
