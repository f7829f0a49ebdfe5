#pragma once

#include "calibration/fitted.hpp"
#include "collectives/operation.hpp"
#include "fabric/fabric.hpp"
#include "lightcone/team.hpp"

namespace lightcone {

/// One collective at several sizes, on some GPUs of one site.
struct Measurements {
  Collective collective;
  Group group;
  std::vector<Bytes> sizes;
  std::vector<Seconds> times;
};

/// A figure of the transport that the fit moved.
struct FittedConstant {
  std::string_view key;
  std::string_view unit;  // of these figures; none for a share
  double before;
  Fitted after;
};

/// What `lightcone collective` gives on a healthy fabric, for each size of each in turn. Collective.
std::vector<Seconds> simulate_all(const Team& team, const Fabric& fabric, const std::vector<Measurements>& all);

/// Least squares of the times' logarithms. The figures of `start` are the prior, so those that the measurements say
/// nothing of stay as they are. Collective.
std::vector<FittedConstant> fit_transport(const Team& team, const Fabric& fabric, const Transport& start,
                                          const std::vector<Measurements>& all);

}  // namespace lightcone
