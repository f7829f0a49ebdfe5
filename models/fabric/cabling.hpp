#pragma once

#include <optional>

#include "fabric/fabric_spec.hpp"

namespace lightcone {

/// Chooses the medium and length of a tier's cables, and refuses those that do not reach.
class Cabling {
 public:
  Cabling(const Settings& scenario, const Transport& transport);

  /// What a link of this latency counts for.
  Seconds counted(Seconds physical, double links = 1) const;
  /// With the medium and the length that the scenario gives, if it does.
  CableTier tier(const TierPlan& plan, const std::optional<Value>& name,
                 const std::optional<Value>& given_length) const;

 private:
  Transport transport_;
  Settings own_media_;
  std::optional<Seconds> link_latency_;
};

}  // namespace lightcone
