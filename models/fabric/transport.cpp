#include "fabric/transport.hpp"

namespace lightcone {

Transport read_transport(const Value& name) {
  if (name.choice({"ideal", "roce", "infiniband", "infiniband-hdr", "infiniband-ndr", "infiniband-xdr", "tcp"}) == 0) {
    return {};
  }
  const Settings own = name.catalogue_entry("transports");
  const std::optional<Value> parent = own.find("generation_of");
  const Settings entry = parent ? parent->catalogue_entry("transports") : own;
  Transport transport{false,
                      entry.need("efficiency").number(0, 1),
                      entry.need("scale_up_efficiency").number(0, 1),
                      entry.need("network_hop").time(),
                      entry.need("scale_up_hop").time(),
                      entry.need("launch").time(),
                      entry.need("switch_latency").time()};
  if (parent) transport.generation = {own.need("link_rate").rate(), own.need("radix").count(2, 1024)};
  return transport;
}

}  // namespace lightcone
