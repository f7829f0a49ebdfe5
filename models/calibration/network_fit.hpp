#pragma once

#include "calibration/fitted.hpp"
#include "collectives/operation.hpp"
#include "fabric/fabric.hpp"
#include "lightcone/team.hpp"

namespace lightcone {

/// The measured times of one collective at several sizes, on some GPUs of one site.
struct Measurements {
  Collective collective;
  Group group;
  std::vector<Bytes> sizes;
  std::vector<Seconds> times;
  /// This is `auto` unless the test was made to use one algorithm.
  Algorithm algorithm{};
};

/// A constant of the transport that the fit has changed.
struct FittedConstant {
  std::string_view key;
  /// This is the unit of `before` and `after`. It is empty for a plain number.
  std::string_view unit;
  double before;
  Fitted after;
};

/// Simulates every size of every measurement on a healthy fabric, as `lightcone collective` would, and returns the
/// times in that order. All ranks must call it.
std::vector<Seconds> simulate_all(const Team& team, const Fabric& fabric, const std::vector<Measurements>& all);

/// Fits the transport's constants by least squares on the logarithms of the times. The constants of `start` are the
/// prior, so those that the measurements say nothing about stay as they are. All ranks must call it.
std::vector<FittedConstant> fit_transport(const Team& team, const Fabric& fabric, const Transport& start,
                                          const std::vector<Measurements>& all);

}  // namespace lightcone
