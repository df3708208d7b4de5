/* Declares the C interface, which is in the library fastbayes_c. It is C99, and binary-stable
 * within its soname.
 *
 * A call that can fail returns a status. If it fails, it changes neither a handle nor the place for
 * a new one, and leaves a text for fastbayes_last_error. Null pointers and wrong sizes are such
 * failures. Threads may share a handle, but none may use it while it is freed. Outputs must not
 * overlap inputs. Paths, names and errors are UTF-8. `threads` is the most to use, or 0 for all.
 *
 * The caller owns each handle that a call makes, until it is passed to its type's free function. No
 * call keeps a pointer to the caller's memory after it returns. */
#ifndef FASTBAYES_FASTBAYES_H
#define FASTBAYES_FASTBAYES_H

/* NOLINTBEGIN(modernize-*): this is C. */
#include <stddef.h>
#include <stdint.h>

#include "version.h"

#if !defined(_WIN32)
#define FASTBAYES_C_API __attribute__((visibility("default")))
#elif defined(FASTBAYES_C_BUILD)
#define FASTBAYES_C_API __declspec(dllexport)
#else
#define FASTBAYES_C_API __declspec(dllimport)
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef int32_t fastbayes_status;
enum {
  FASTBAYES_OK = 0,
  FASTBAYES_INVALID_ARGUMENT = 1,
  FASTBAYES_NON_FINITE = 2, /* A row holds NaN or infinity. */
  FASTBAYES_SINGULAR = 3,   /* A covariance is singular, and shrinkage is 0. */
  FASTBAYES_FILE_FORMAT = 4,
  FASTBAYES_FILE_SYSTEM = 5,
  FASTBAYES_OUT_OF_MEMORY = 6,
  FASTBAYES_INTERNAL = 7
};

/* Returns the text of this thread's latest failure, which stays until its next one. It is never
 * null. In a language whose tasks move between threads, as Go's do, read it in the same C function
 * that made the call. */
FASTBAYES_C_API const char* fastbayes_last_error(void);
/* Returns the version of the library that is running, such as "1.2.3". */
FASTBAYES_C_API const char* fastbayes_version(void);

/* Feature j of row i is data[i * row_stride + j * column_stride]. The strides of packed row-major
 * data are `columns` and 1. They may be negative. */
typedef struct fastbayes_rows_f64 {
  const double* data;
  size_t rows, columns;
  ptrdiff_t row_stride, column_stride;
} fastbayes_rows_f64;

typedef struct fastbayes_rows_f32 {
  const float* data;
  size_t rows, columns;
  ptrdiff_t row_stride, column_stride;
} fastbayes_rows_f32;

/* A rule is a model with its loss and options. It never changes. */
typedef struct fastbayes_rule fastbayes_rule;

/* These load a saved rule, or a saved model as its rule of least error. */
FASTBAYES_C_API fastbayes_status fastbayes_rule_load(const char* path, fastbayes_rule** rule);
FASTBAYES_C_API fastbayes_status fastbayes_rule_from_bytes(const void* bytes, size_t size,
                                                           fastbayes_rule** rule);
/* Saving is atomic: a file already at the path stays whole if this fails. */
FASTBAYES_C_API fastbayes_status fastbayes_rule_save(const fastbayes_rule* rule, const char* path);
/* Freeing a null handle does nothing. */
FASTBAYES_C_API void fastbayes_rule_free(fastbayes_rule* rule);

/* These return 0 for a null rule. The actions that have a risk come first, and the risk count is
 * their number. Any "outlier" and "nodata" follow them. */
FASTBAYES_C_API size_t fastbayes_feature_count(const fastbayes_rule* rule);
FASTBAYES_C_API size_t fastbayes_class_count(const fastbayes_rule* rule);
FASTBAYES_C_API size_t fastbayes_action_count(const fastbayes_rule* rule);
FASTBAYES_C_API size_t fastbayes_risk_count(const fastbayes_rule* rule);

/* The rule owns these texts, which live as long as it does. The result is null for an index past
 * the end, and for features that have no names. */
FASTBAYES_C_API const char* fastbayes_feature_name(const fastbayes_rule* rule, size_t index);
FASTBAYES_C_API const char* fastbayes_class_name(const fastbayes_rule* rule, size_t index);
FASTBAYES_C_API const char* fastbayes_action_name(const fastbayes_rule* rule, size_t index);

/* A feature is a category if it has levels. A row holds a text level as its index here, and any
 * other level as its own number. The count is 0, and the name null, past the end. */
FASTBAYES_C_API size_t fastbayes_level_count(const fastbayes_rule* rule, size_t feature);
FASTBAYES_C_API const char* fastbayes_level_name(const fastbayes_rule* rule, size_t feature,
                                                 size_t index);
/* Finds what a row holds for this text: the level's index, or -1 for an unseen level, which counts
 * as no evidence, or NaN for empty text, which is a gap. It allocates nothing, and fails unless the
 * feature's levels are text. */
FASTBAYES_C_API fastbayes_status fastbayes_level_number(const fastbayes_rule* rule, size_t feature,
                                                        const char* text, double* number);

/* These find the index of one row's action. Deciding one complete row, or finding its posteriors or
 * risks, allocates nothing unless the model has thousands of features or Gaussians.
 * docs/embedding.md has the limits. */
FASTBAYES_C_API fastbayes_status fastbayes_decide_row_f64(const fastbayes_rule* rule,
                                                          const double* row, size_t features,
                                                          int32_t* action);
FASTBAYES_C_API fastbayes_status fastbayes_decide_row_f32(const fastbayes_rule* rule,
                                                          const float* row, size_t features,
                                                          int32_t* action);

/* These write a row-major result for n rows: n actions, n x class count posteriors, or n x risk
 * count risks. `size` counts the items of `out`, and must be exactly that. Posteriors and risks are
 * NaN for a "nodata" row. After a failure `out` is undefined. */
FASTBAYES_C_API fastbayes_status fastbayes_decide_f64(const fastbayes_rule* rule,
                                                      const fastbayes_rows_f64* rows, int32_t* out,
                                                      size_t size, int32_t threads);
FASTBAYES_C_API fastbayes_status fastbayes_decide_f32(const fastbayes_rule* rule,
                                                      const fastbayes_rows_f32* rows, int32_t* out,
                                                      size_t size, int32_t threads);
FASTBAYES_C_API fastbayes_status fastbayes_posteriors_f64(const fastbayes_rule* rule,
                                                          const fastbayes_rows_f64* rows,
                                                          double* out, size_t size,
                                                          int32_t threads);
FASTBAYES_C_API fastbayes_status fastbayes_posteriors_f32(const fastbayes_rule* rule,
                                                          const fastbayes_rows_f32* rows,
                                                          float* out, size_t size, int32_t threads);
FASTBAYES_C_API fastbayes_status fastbayes_risks_f64(const fastbayes_rule* rule,
                                                     const fastbayes_rows_f64* rows, double* out,
                                                     size_t size, int32_t threads);
FASTBAYES_C_API fastbayes_status fastbayes_risks_f32(const fastbayes_rule* rule,
                                                     const fastbayes_rows_f32* rows, float* out,
                                                     size_t size, int32_t threads);

/* Moments hold each class's weight, mean and sums of products, which is all that estimation needs
 * of the rows seen so far. */
typedef struct fastbayes_moments fastbayes_moments;
enum { FASTBAYES_FULL = 0, FASTBAYES_DIAGONAL = 1, FASTBAYES_SPHERICAL = 2 };

/* Each of `count` rows has a label. Give either `numbers` or `texts`, and leave the other null. A
 * weight is how often its row counts, and with null `weights` each is 1. */
typedef struct fastbayes_labels {
  size_t count;
  const int64_t* numbers;
  const char* const* texts;
  const double* weights;
} fastbayes_labels;

FASTBAYES_C_API fastbayes_status fastbayes_moments_new(int32_t covariance_type, int32_t shared,
                                                       fastbayes_moments** moments);
FASTBAYES_C_API fastbayes_status fastbayes_moments_load(const char* path,
                                                        fastbayes_moments** moments);
FASTBAYES_C_API fastbayes_status fastbayes_moments_save(const fastbayes_moments* moments,
                                                        const char* path);
FASTBAYES_C_API void fastbayes_moments_free(fastbayes_moments* moments);

/* These add labelled rows to the moments. */
FASTBAYES_C_API fastbayes_status fastbayes_update_f64(fastbayes_moments* moments,
                                                      const fastbayes_rows_f64* rows,
                                                      const fastbayes_labels* labels,
                                                      int32_t threads);
FASTBAYES_C_API fastbayes_status fastbayes_update_f32(fastbayes_moments* moments,
                                                      const fastbayes_rows_f32* rows,
                                                      const fastbayes_labels* labels,
                                                      int32_t threads);

/* Pass one of these in place of a shrinkage from 0 to 1. The first shrinks only a covariance that
 * needs it, and the second chooses an amount for every class. */
#define FASTBAYES_SHRINK_IF_NEEDED (-1.0)
#define FASTBAYES_SHRINK_AUTOMATICALLY (-2.0)

/* Makes the rule of least error for the rows so far. `pooling` is from 0 to 1. */
FASTBAYES_C_API fastbayes_status fastbayes_estimate(const fastbayes_moments* moments,
                                                    double pooling, double shrinkage,
                                                    int32_t threads, fastbayes_rule** rule);
/* Returns one of the texts that say what the estimate did about singular data, or null for an index
 * past the last. The rule owns them. */
FASTBAYES_C_API const char* fastbayes_warning(const fastbayes_rule* rule, size_t index);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*) */

#endif
