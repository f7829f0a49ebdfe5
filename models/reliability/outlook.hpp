#pragma once

#include <vector>

#include "fabric/bill.hpp"
#include "reliability/failure_clocks.hpp"

namespace lightcone {

/// The faults of a day, on average and in the long run.
struct FaultOutlook {
  std::vector<double> by_cause;
  std::vector<double> by_tier;  // of its cables, transceivers and switches
  double of_nics = 0;
  DailyRepairs network;  // the tiers' and the NICs'
  double node_availability = 1;
};

FaultOutlook expect_faults(const Fabric& fabric, const FailureClocks& clocks);

struct SliceUse {
  std::uint32_t gpus;
  double share;
};

/// The mean share of a site that slices of one size use, when circuit switches build as many as its healthy cubes
/// allow. For sizes that double from one cube, and for three quarters of the site. None without circuit switches.
std::vector<SliceUse> slice_uses(const Fabric& fabric, double node_availability);

}  // namespace lightcone
