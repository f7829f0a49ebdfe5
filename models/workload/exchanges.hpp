#pragma once

#include "workload/rank_grid.hpp"

namespace lightcone {

/// Some equal collectives, in every group along an axis.
struct Exchange {
  Axis axis;
  Collective collective;
  Bytes size;  // of the whole buffer
  double times = 1;
  bool returning = false;  // an all-to-all from the experts, and not to them

  friend auto operator<=>(const Exchange&, const Exchange&) = default;
};

/// One after another. Those on a single rank, or of nothing, are left out.
using Exchanges = std::vector<Exchange>;

/// The same, a `share` as often.
Exchanges share_of(Exchanges exchanges, double share);

/// What the ranks of a job send one another, apart from activations between stages.
class JobTraffic {
 public:
  JobTraffic(const TrainingSpec& spec, const RankGrid& grid) : spec_(spec), grid_(grid) {}

  // In one pass through some layers.
  Exchanges tensor(const Slab& slab, Activity activity) const;
  Exchanges context(const Slab& slab, Activity activity) const;
  Exchanges experts(const Slab& slab, Activity activity) const;

  Exchanges gather(Weights weights) const;

  /// Scatters gradients to their shards. The step's `last` also sums them over the copies.
  Exchanges reduce(Weights weights, bool last) const;

 private:
  double forward_passes(Activity activity) const;
  Exchanges without_idle(Exchanges exchanges) const;

  const TrainingSpec& spec_;
  const RankGrid& grid_;
};

}  // namespace lightcone
