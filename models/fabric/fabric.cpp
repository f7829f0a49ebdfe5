#include "fabric/fabric.hpp"

#include "fabric/clos.hpp"

namespace lightcone {

Fabric::Fabric(FabricSpec spec) : spec_(std::move(spec)) {
  auto clos = std::make_unique<Clos>(spec_);
  inventory_ = clos->build_inventory(spec_);
  topology_ = std::move(clos);
}

RegionId Fabric::region_of(LinkId link) const {
  if (inventory_.is_scale_up(link)) return region_of(inventory_.gpu_of(link));
  return inventory_.cables[inventory_.cable_of(link)].region;
}

Rate Fabric::payload_rate(LinkId link) const {
  if (inventory_.is_scale_up(link)) return cluster().scale_up_rate * spec_.transport.scale_up_efficiency;
  return tier_of(inventory_.cable_of(link)).payload_rate;
}

}  // namespace lightcone
