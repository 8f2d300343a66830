// What standard errors and intervals are computed from.
//
// Everything is kept as a root T of the inverse Gram matrix, A⁻¹ = T Tᵀ. Unlike the inverse itself,
// a root loses only as many digits as the data's own condition number costs.
#pragma once

#include "linear/ridge/normal_equations.h"

namespace thetahat {

struct CovarianceRoot {
  Matrix root;  // Features x rank.
  // Rows that span the directions in which the data leave the coefficients free.
  Matrix null_vectors;
  double log_determinant = 0;  // Of A over the independent features.
};

// For A = XᵀWX + alpha I, centred if there is an intercept. Empty if the moments are too coarse.
std::optional<CovarianceRoot> covariance_root(const Moments& moments, double alpha,
                                              RidgeOptions options);

// ‖(x - centre) root‖² for each row x.
Vector whitened_norms(const Design& x, const Vector& centre, const Matrix& root);

// Σ (weight residual)² / (1 - leverage)^power z zᵀ, where z = [constant, (x - centre) root] and a
// row's leverage is its weight times ‖z‖². Rows with a leverage of 1 are left out.
Matrix robust_meat(const Dataset& data, const Vector& centre, const Matrix& root, double constant,
                   const double* residuals, double power);

}  // namespace thetahat
