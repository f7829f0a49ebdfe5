#pragma once

#include "scale_across/long_haul_bill.hpp"
#include "scale_across/quality.hpp"
#include "scale_across/sync_method.hpp"

namespace lightcone {

/// [scale_across], as far as it can be checked without a job.
struct ScaleAcross {
  /// After [failures] has been read.
  explicit ScaleAcross(const Settings& scenario);

  LongHaulBill bill() const { return make_bill(graph, outages, prices); }

  Settings settings;
  SyncMethod method;
  Payload payload;
  RouteGraph graph;
  std::vector<Outage> outages;
  LongHaulPrices prices;
  QualityTable quality;
  std::optional<std::uint32_t> gateway_ports;  // of each site
};

}  // namespace lightcone
