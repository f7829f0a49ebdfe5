#include "fabric/fabric.hpp"

#include <memory>
#include <utility>

#include "fabric/optics.hpp"

namespace lightcone {

Fabric::Fabric(FabricSpec spec)
    : spec_(std::move(spec)),
      inventory_(std::make_shared<const Inventory>(build_inventory(spec_))),
      gpus_per_node_(spec_.cluster.gpus_per_node),
      nics_per_node_(spec_.all_nics_per_node()),
      nics_per_site_(spec_.nics_per_site()),
      rails_(spec_.rails()) {}

FailureRate Fabric::failure_rate_of(TransceiverId id) const {
  const auto [kind, upper, cables] = inventory_->transceivers.source()[id];
  const Medium& medium = tier_of(cables.front()).medium;
  switch (kind) {
    case Transceiver::Kind::engine: return medium.failure_rate * size32(cables);
    case Transceiver::Kind::laser: return medium.laser.failure_rate;
    default:
      if (medium.kind != Medium::Kind::cpo) return medium.failure_rate;
      // A co-packaged port of a NIC holds its share of a laser.
      return (medium.failure_rate + medium.laser.failure_rate / medium.laser.links) * size32(cables);
  }
}

IdRange<CableId> Fabric::bundle_of(CableId cable) const {
  const std::uint32_t own = cable.index % inventory_->cables_per_network;
  const IdRange<CableId> bundle = spec_.topology->bundle_of({own});
  return {{cable.index - own + bundle.first.index}, bundle.count};
}

}  // namespace lightcone
