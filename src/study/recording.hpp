#pragma once

#include "campaign/campaign.hpp"
#include "results/records.hpp"
#include "study/design.hpp"

namespace lightcone {

/// Names what a campaign gives, and turns its replicas into records.
class Recording {
 public:
  Recording(const Design& design, const Campaign& campaign);

  const PointHeader& header() const { return header_; }
  ReplicaRecord record(std::uint32_t replica, ReplicaResult result) const;

 private:
  std::vector<std::pair<Column, double>> metrics_of(const ReplicaResult& result) const;

  std::optional<double> tokens_per_step_;
  double extra_tokens_;
  PointHeader header_;
};

}  // namespace lightcone
