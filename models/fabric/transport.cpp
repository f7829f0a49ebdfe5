#include "fabric/transport.hpp"

namespace lightcone {

Transport read_transport(const Value& name) {
  if (name.choice({"ideal", "roce", "infiniband"}, {"tcp"}) == 0) return {};
  const Settings entry = name.catalogue_entry("transports");
  return {false,
          entry.need("efficiency").number(0, 1),
          entry.need("scale_up_efficiency").number(0, 1),
          entry.need("network_hop").time(),
          entry.need("scale_up_hop").time(),
          entry.need("launch").time(),
          entry.need("switch_latency").time()};
}

}  // namespace lightcone
