// Measures the utilisation of links under the flow model.

#pragma once

#include <memory>
#include <vector>

#include "flow/region_meter.hpp"

namespace lightcone {

/// Joins the meters of all regions. Sums across regions are taken in integers, so their order does not matter.
class LinkMeter {
 public:
  LinkMeter(const Decomposition& decomposition, const Fabric& fabric, std::vector<LinkId> watched);

  /// The region must be one of this rank's.
  RegionMeter& of(RegionId region) { return *regions_[region]; }

  /// All ranks must call these two together. What the background moves after the `end` is not counted.
  void end_epoch(Epoch& epoch, const Health& health, StepTime end);
  LinkUse finish(StepTime end);

 private:
  void add_series(StepTime end, LinkUse& use);
  void add_busiest(Seconds duration, LinkUse& use);

  const Decomposition& decomposition_;
  const Fabric& fabric_;
  RegionMeter::Series series_;
  PerRegion<std::unique_ptr<RegionMeter>> regions_;
};

}  // namespace lightcone
