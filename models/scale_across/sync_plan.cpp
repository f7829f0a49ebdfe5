#include "scale_across/sync_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "scale_across/sync_algorithm.hpp"

namespace lightcone {

SyncPlan::SyncPlan(const ScaleAcross& spec, std::span<const StaffedSites> groups)
    : spec_(&spec), groups_(groups.begin(), groups.end()), method_(spec.method) {
  for (std::uint32_t first = 0; const auto& [fabric, job] : groups) {
    const Cluster& cluster = fabric.cluster();
    for (std::uint32_t worker = 0; worker < cluster.workers(); ++worker)
      worker_sites_.push_back(first + cluster.site_of_worker(worker));
    first += cluster.sites;
  }
  const std::uint32_t workers = size32(worker_sites_);
  if (method_.quorum > workers) {
    spec.settings.need("quorum").refuse(
        fmt::format("there are only {} {}", workers, workers == spec.graph.sites ? "sites" : "workers"));
  }
  if (workers == 1) method_ = {};
  const auto gradients = [](const StaffedSites& sites) {
    return sites.job.model ? sites.job.model->gradients : Bytes{};
  };
  if (workers > 1) choose_payload(std::ranges::max_element(groups, {}, gradients)->job);
  if (method_.inner_steps) extra_tokens_ = spec.quality.extra_tokens(*method_.inner_steps, workers);
  gateways_ = find_gateways(1);
  LongHaulFlows flows = flows_during({});
  healthy_round_ = round(flows, worker_sites_);
}

void SyncPlan::choose_payload(const Job& job) {
  const Payload& payload = spec_->payload;
  // A step that was measured across sites holds its own all-reduce.
  if (!payload.size && method_.is_synchronous() && (job.model ? job.model->measured_step.has_value() : !job.traced))
    return;
  if (payload.size) {
    whole_ = *payload.size;
  } else if (job.model) {
    whole_ = payload.value_size ? *payload.value_size * job.model->parameters : job.model->gradients;
  } else {
    spec_->settings.refuse("needs a payload, since a measured or traced job has no model to give one");
  }
  sent_ = whole_ / payload.compression;
  if (job.model) layers_ = job.model->layers;
  if (payload.layers) layers_ = *payload.layers;
}

std::vector<Gateways> SyncPlan::find_gateways(double factor) const {
  std::vector<Gateways> all;
  for (const auto& [fabric, job] : groups_) {
    std::map<std::uint32_t, Gateways> by_ports;
    for (std::uint32_t site = 0; site < fabric.cluster().sites; ++site) {
      const std::uint32_t ports =
          spec_->gateway_ports.value_or(usual_gateway_ports(fabric, spec_->graph.rate_at(size32(all)) * factor));
      const auto [entry, is_new] = by_ports.try_emplace(ports);
      if (is_new && sent_) entry->second = route_gateways(fabric, job, ports);
      all.push_back(entry->second);
    }
  }
  return all;
}

LongHaulFlows SyncPlan::flows_during(std::span<const Outage* const> outages) const {
  return {spec_->graph, rates_during(spec_->graph, outages), gateways_};
}

LongHaulFlows SyncPlan::scaled_flows(double factor) const {
  IdVector<RouteId, Rate> rates = rates_during(spec_->graph, {});
  for (Rate& rate : rates) rate = rate * factor;
  return {spec_->graph, std::move(rates), factor > 1 ? find_gateways(factor) : gateways_};
}

Haul SyncPlan::round(LongHaulFlows& flows, std::span<const std::uint32_t> sites) const {
  Haul haul = lightcone::all_reduce(flows, method_.algorithm, sites, sent_.value_or(Bytes{}) / method_.fragments);
  return sent_ || std::isinf(haul.time.count()) ? haul : Haul{};
}

Haul SyncPlan::fetch(LongHaulFlows& flows, std::uint32_t from_site, std::uint32_t to_site) const {
  return flows.simulate(std::array{SiteTransfer{from_site, to_site, whole_}});
}

Seconds SyncPlan::after_overlap(Seconds round, Seconds step) const {
  if (method_.overlap == 0 || std::isinf(round.count())) return round;
  return std::max(round - (method_.overlap * step), round / layers_);
}

Seconds SyncPlan::exposed(Seconds round, Seconds step) const {
  const Seconds wait = std::max(Seconds{}, after_overlap(round, step) - (method_.overlap_steps * step));
  return wait * method_.fragments / method_.inner_steps.value_or(1);
}

double SyncPlan::use_of(RouteId route, const Haul& haul, Seconds time) const {
  if (haul.by_route.empty()) return 0;
  const Bytes bytes =
      std::max(haul.by_route[std::size_t{2} * route.index], haul.by_route[(std::size_t{2} * route.index) + 1]);
  return bytes / (spec_->graph.routes[route].rate * spec_->graph.efficiency * time);
}

double SyncPlan::busiest_use(const Haul& haul, Seconds time) const {
  double busiest = 0;
  for (const RouteId route : spec_->graph.routes.ids()) busiest = std::max(busiest, use_of(route, haul, time));
  return busiest;
}

}  // namespace lightcone
