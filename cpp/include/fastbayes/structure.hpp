// Names the forms that the classes' covariances may take.
#pragma once

namespace fastbayes {

/// A full covariance has correlations, a diagonal one has a variance for each feature, and a
/// spherical one has the same variance for all features.
enum class CovarianceType : unsigned char { full, diag, spherical };

/// Picks one of the six covariance structures. The default is quadratic discriminant analysis.
struct Structure {
  CovarianceType type = CovarianceType::full;
  /// If all classes share one covariance, the decision surfaces are linear.
  bool shared = false;
};

}  // namespace fastbayes
