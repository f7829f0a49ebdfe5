// Refuses a --site, --gpus or --gpus-per-node that the design cannot meet.
#include "cli/site_choice.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

#include "collectives/first_gpus.hpp"
#include "fabric/site_names.hpp"
#include "lightcone/error.hpp"

namespace lightcone {

std::uint32_t choose_group(const Design& design, const std::optional<std::string>& site) {
  const std::uint32_t last = size32(design.groups) - 1;
  const SiteNames names(design.settings);
  std::vector<std::string> known;
  for (std::uint32_t number = 0; number <= last; ++number) {
    if (!names.name(number).empty()) known.push_back(names.name(number));
  }
  const std::string listed = known.empty() ? "" : fmt::format(" ({})", fmt::join(known, ", "));
  if (!site && last > 0)
    throw InputError(fmt::format("the sites differ; choose one with --site, from 0 to {}{}", last, listed));
  if (!site) return 0;
  if (design.site_documents.empty()) throw InputError("--site: the scenario has no [sites] that differ; leave it out");
  if (const auto named = names.find(*site)) return *named;
  for (std::uint32_t number = 0; number <= last; ++number) {
    if (*site == std::to_string(number)) return number;
  }
  throw InputError(fmt::format("--site {}: must be 0 to {}, or a site's name{}", *site, last, listed));
}

Group choose_gpus(const Fabric& fabric, std::optional<std::uint32_t> gpus, std::optional<std::uint32_t> gpus_per_node) {
  const Cluster& cluster = fabric.cluster();
  const std::uint32_t per_node = gpus_per_node.value_or(cluster.gpus_per_node);
  if (per_node > cluster.gpus_per_node) {
    throw InputError(fmt::format("--gpus-per-node {}: a node has only {}", per_node, cluster.gpus_per_node));
  }
  const std::uint32_t in_site = fabric.usable_nodes() * per_node;
  const std::uint32_t count = gpus.value_or(cluster.sites * in_site);
  if (count > cluster.sites * in_site) {
    throw InputError(fmt::format("--gpus {}: the cluster has only {} to use", count, cluster.sites * in_site));
  }
  return first_gpus(fabric, count, per_node);
}

}  // namespace lightcone
