// Declares the exceptions that the library throws, apart from FileFormatError in file.hpp.
//
// Misuse, and input past a limit, throw std::invalid_argument or a class derived from it. Any call
// that allocates may throw std::bad_alloc, and any that takes an Execution may throw Cancelled.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

#include "fastbayes/export.hpp"

namespace fastbayes {

/// A row holds NaN or infinity. Rows and columns are counted from 0.
class FASTBAYES_API NonFiniteError : public std::invalid_argument {
 public:
  NonFiniteError(std::size_t row, std::size_t column, double value);
  std::size_t row() const noexcept { return row_; }
  std::size_t column() const noexcept { return column_; }
  double value() const noexcept { return value_; }

 private:
  std::size_t row_;
  std::size_t column_;
  double value_;
};

/// One row has impossible priors or costs, lacks an amount, or holds a number that stands for no
/// text level.
class FASTBAYES_API RowInputError : public std::invalid_argument {
 public:
  RowInputError(std::size_t row, const std::string& problem)
      : std::invalid_argument("in row " + std::to_string(row) + ", " + problem),
        row_(row),
        problem_(problem) {}
  std::size_t row() const noexcept { return row_; }
  /// Returns the message without the number of the row.
  const char* problem() const noexcept { return problem_.what(); }

 private:
  std::size_t row_;
  // An exception holds the text because, unlike a string, it is copied without throwing.
  std::invalid_argument problem_;
};

/// A covariance is not positive definite.
class FASTBAYES_API SingularCovarianceError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// Class labels of different kinds, such as integers and text, were mixed.
class FASTBAYES_API LabelTypeError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// The progress callback returned false.
class FASTBAYES_API Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("cancelled by the progress callback") {}
};

}  // namespace fastbayes
