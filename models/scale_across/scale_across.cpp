#include "scale_across/scale_across.hpp"

namespace lightcone {

ScaleAcross::ScaleAcross(const Settings& scenario)
    : settings(scenario.table("scale_across")),
      method(read_sync_method(settings)),
      payload(read_payload(settings)),
      graph(read_route_graph(scenario, read_site_count(scenario.table("cluster")))),
      outages(read_outages(scenario, graph)),
      prices(read_long_haul_prices(settings)),
      quality(settings) {
  if (const auto ports = settings.find("gateway_ports")) gateway_ports = ports->count(1, most_gpus);
  settings.finish();
}

}  // namespace lightcone
