#include "fabric/cluster.hpp"

#include <fmt/core.h>

namespace lightcone {

Cluster read_cluster(const Settings& settings) {
  Cluster cluster{};
  cluster.sites = settings.get("sites", 1).count(1, 1000);
  const Value nodes = settings.need("nodes");
  cluster.nodes_per_site = nodes.count(1, most_gpus);
  cluster.gpus_per_node = settings.get("gpus_per_node", 8).count(1, 256);
  const Value domain = settings.get("scale_up_gpus", cluster.gpus_per_node);
  cluster.scale_up_gpus = domain.count(1, most_gpus);
  const Settings gpu = settings.get("gpu", "h100-sxm").catalogue_entry("gpus");
  cluster.gpu = {gpu.need("tflops").number(0, 1e6) * 1e12, gpu.need("efficiency").number(0, 1),
                 gpu.need("memory").bytes(), gpu.need("memory_rate").rate()};
  cluster.scale_up_rate = settings.get("scale_up_rate", gpu.need("scale_up_rate").text()).rate();
  settings.finish();

  const std::uint64_t gpus = std::uint64_t{cluster.sites} * cluster.nodes_per_site * cluster.gpus_per_node;
  if (gpus > most_gpus) {
    nodes.refuse(fmt::format("makes {} GPUs in all, and the limit is {}", with_commas(gpus), with_commas(most_gpus)));
  }
  if (cluster.scale_up_gpus % cluster.gpus_per_node != 0 && cluster.gpus_per_node % cluster.scale_up_gpus != 0) {
    domain.refuse(fmt::format("must be a multiple or a divisor of gpus_per_node = {}", cluster.gpus_per_node));
  }
  return cluster;
}

}  // namespace lightcone
