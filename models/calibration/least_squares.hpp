#pragma once

#include <functional>
#include <vector>

namespace lightcone {

/// Finds the point, at or below `most`, that makes the sum of the squares of `errors` and of its own coordinates least.
/// So each error is in units of its noise, and each coordinate in units of its prior's deviation.
struct LeastSquares {
  using Vector = std::vector<double>;

  double cost_at(const Vector& point) const;

  /// The nearest minimum, by Levenberg and Marquardt's method.
  Vector descend(Vector point) const;

  /// Of each coordinate, from the curvature at a minimum, if the noise is `noise` times what was assumed.
  Vector deviations_at(const Vector& point, double noise) const;

  std::function<Vector(const Vector&)> errors;
  Vector most;
};

}  // namespace lightcone
