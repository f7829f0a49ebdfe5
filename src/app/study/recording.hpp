// Turns a campaign's facts and its replicas' results into the records that are stored.

#pragma once

#include "campaign/campaign.hpp"
#include "results/records.hpp"
#include "study/design_point.hpp"
#include "study/metrics.hpp"

namespace lightcone {

/// Names what a campaign gives, and turns its replicas into records.
class Recording {
 public:
  /// With `has_uncertain_inputs`, each replica records the capital and the power that its draw gives the design.
  Recording(const DesignPoint& design, const Campaign& campaign, std::shared_ptr<const CostModel> costs,
            bool has_uncertain_inputs);

  const PointHeader& header() const { return header_; }
  ReplicaRecord record(std::uint32_t replica, ReplicaResult result) const;

 private:
  MetricContext context_;
  PointHeader header_;
};

}  // namespace lightcone
