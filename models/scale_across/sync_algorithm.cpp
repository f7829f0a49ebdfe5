#include "scale_across/sync_algorithm.hpp"

namespace lightcone {
namespace {

/// Transfers towards the root, and later the same ones back.
Haul there_and_back(LongHaulFlows& flows, std::vector<SiteTransfer> transfers) {
  Haul haul = flows.simulate(transfers);
  for (SiteTransfer& transfer : transfers) std::swap(transfer.from, transfer.to);
  haul.add(flows.simulate(transfers));
  return haul;
}

/// A binomial tree: neighbours join in pairs, then those pairs, and so on.
Haul tree(LongHaulFlows& flows, std::span<const std::uint32_t> sites, Bytes size) {
  Haul haul;
  for (std::size_t gap = 1; gap < sites.size(); gap *= 2) {
    std::vector<SiteTransfer> level;
    for (std::size_t child = gap; child < sites.size(); child += 2 * gap)
      level.push_back({sites[child], sites[child - gap], size});
    haul.add(there_and_back(flows, std::move(level)));
  }
  return haul;
}

Haul parameter_server(LongHaulFlows& flows, std::span<const std::uint32_t> sites, Bytes size) {
  std::vector<SiteTransfer> pushes;
  for (const std::uint32_t site : sites.subspan(1)) pushes.push_back({site, sites[0], size});
  return there_and_back(flows, std::move(pushes));
}

}  // namespace

Haul ring_step(LongHaulFlows& flows, std::span<const std::uint32_t> sites, Bytes size) {
  std::vector<SiteTransfer> transfers;
  transfers.reserve(sites.size());
  for (std::size_t place = 0; place < sites.size(); ++place)
    transfers.push_back({sites[place], sites[(place + 1) % sites.size()], size});
  return flows.simulate(transfers);
}

Haul all_reduce(LongHaulFlows& flows, SyncMethod::Algorithm algorithm, std::span<const std::uint32_t> sites,
                Bytes size) {
  using enum SyncMethod::Algorithm;
  const double count = size32(sites);
  Haul haul;
  if (count < 2) return haul;
  switch (algorithm) {
    case ring: haul.add(ring_step(flows, sites, size / count), 2 * (count - 1)); break;
    case all_gather: haul.add(ring_step(flows, sites, size), count - 1); break;
    case tree: return lightcone::tree(flows, sites, size);
    case parameter_server: return lightcone::parameter_server(flows, sites, size);
  }
  return haul;
}

}  // namespace lightcone
