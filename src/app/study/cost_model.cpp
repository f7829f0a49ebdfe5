// Works out what a design costs to buy, what it draws, and what a run on it costs.

#include "study/cost_model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "campaign/accounting/replica_result.hpp"
#include "fabric/prices.hpp"
#include "fabric/site_power.hpp"
#include "study/fabric_findings.hpp"

namespace lightcone {
namespace {

constexpr double hour = 3600;
constexpr double day = 24 * hour;
constexpr double year = 365.25 * day;

void add_to(RunCost& sum, const RunCost& rate, double seconds) {
  for (const auto item :
       {&RunCost::bought_gpus, &RunCost::rented_gpus, &RunCost::fabric, &RunCost::stock, &RunCost::repairs,
        &RunCost::storage, &RunCost::node_energy, &RunCost::fabric_energy, &RunCost::gpu_hours}) {
    sum.*item += rate.*item * seconds;
  }
}

/// Returns the price of a second of this power, with its cooling.
double energy_cost(Watts power, const Costs& costs) {
  return power.value / 1000 * costs.pue * costs.energy_price / hour;
}

/// Returns the mean price of the design's own parts of a kind.
double usual_part_price(PartKind kind, const SiteFindings& findings, const Prices& prices) {
  const auto mean = [](Expense all, std::uint64_t count) {
    return count > 0 ? all.price / static_cast<double>(count) : 0;
  };
  const TierBill& parts = findings.bill.scale_out;
  switch (kind) {
    case PartKind::gpu: return prices.gpu;
    case PartKind::node: return prices.gpu * findings.sites.fabric.cluster().gpus_per_node;
    case PartKind::nic: return mean(findings.bill.of_nics, findings.bill.nics);
    case PartKind::transceiver: return mean(parts.of_optics, parts.modules + parts.engines + parts.lasers);
    case PartKind::link: return mean(parts.of_cables, parts.cables);
    case PartKind::network_switch: return mean(parts.of_switches, parts.switches);
    default: return 0;
  }
}

/// Returns the price of one site's spare parts.
double stock_price(const SiteFindings& findings, const Prices& prices, const RepairPolicy& repair) {
  double price = 0;
  for (std::size_t kind = 0; kind < part_kinds; ++kind) {
    price += repair.stock[kind].value_or(0) *
             prices.stock[kind].value_or(usual_part_price(static_cast<PartKind>(kind), findings, prices));
  }
  return price;
}

/// Returns what a second of the repairs of all the group's sites costs, without the wages of any crews.
double repair_cost(const SiteFindings& findings, const Prices& prices, const RepairPolicy& repair) {
  double repairs = findings.faults.network.count;
  for (std::size_t cause = 0; cause < findings.faults.by_cause.size() && !prices.gpu_hour; ++cause) {
    if (findings.clocks.causes()[cause].part <= PartKind::node) repairs += findings.faults.by_cause[cause];
  }
  const double labour = repair.crews ? 0 : repairs * findings.sites.costs.repair_price;
  return (labour + findings.faults.network.optics_price) / day;
}

/// Returns what a second of one site costs once all of it is delivered, with no GPU at work. All of this grows with the
/// deliveries.
RunCost idle_site_cost(const SiteFindings& findings, const Prices& prices, const RepairPolicy& repair) {
  const Cluster& cluster = findings.sites.fabric.cluster();
  const Costs& costs = findings.sites.costs;
  const double gpus = cluster.gpus_per_site();
  const Expense fabric = findings.bill.total * (1.0 / cluster.sites);
  return {.bought_gpus = prices.gpu_hour ? 0 : gpus * prices.gpu / costs.life.count(),
          .rented_gpus = gpus * prices.gpu_hour.value_or(0) / hour,
          .fabric = fabric.price / costs.life.count(),
          .repairs = repair_cost(findings, prices, repair) / cluster.sites,
          .node_energy = prices.gpu_hour ? 0 : energy_cost(idle_nodes_power(cluster, costs), costs),
          .fabric_energy = energy_cost(fabric.power, costs),
          .gpu_hours = gpus / hour};
}

/// Returns the start of the run, and each later time at which nodes reach a site.
std::vector<Seconds> arrivals_at(const Deliveries& deliveries, std::uint32_t site) {
  std::vector<Seconds> times{Seconds{0}};
  for (const Delivery& delivery : deliveries.all()) {
    if (delivery.site == site && delivery.at > times.back()) times.push_back(delivery.at);
  }
  return times;
}

}  // namespace

CostModel::CostModel(const FabricFindings& findings) {
  for (const SiteFindings& group : findings.groups) add_sites(group, findings);
  add_long_haul(findings);
}

void CostModel::add_sites(const SiteFindings& findings, const FabricFindings& all) {
  const SiteGroup& sites = findings.sites;
  const Cluster& cluster = sites.fabric.cluster();
  const Costs& costs = sites.costs;
  const Prices prices = read_prices(sites.settings);
  const CampaignSpec& campaign = all.design.campaign;
  const RepairPolicy& repair = campaign.repair;
  const double job_gpus = sites.job_gpus();
  const double stock = stock_price(findings, prices, repair);
  const double on_shift = repair.shift.length.count() / day * repair.shift.days / 7;
  const RunCost from_the_start{.stock = stock / costs.life.count(),
                               .repairs = repair.crews.value_or(0) * on_shift * prices.crew_hour / hour,
                               .storage = shared_storage(all.design.settings).value / 1e9 * prices.storage_year / year};
  const RunCost when_whole = idle_site_cost(findings, prices, repair);
  const double last_clock = sites.clock();
  const Watts draw = idle_nodes_power(cluster, costs) + (working_gpu_power(cluster, last_clock) * job_gpus) +
                     (findings.bill.total.power / cluster.sites);

  for (std::uint32_t site = 0; site < cluster.sites; ++site) {
    site_powers_.push_back(draw * costs.pue);
    for (const Seconds from : arrivals_at(sites.deliveries, site)) {
      if (from > Seconds{0}) periods_.back().until = from;
      Period& period = periods_.emplace_back(Period{.from = from, .idle = from_the_start});
      const double share = sites.deliveries.share_at(site, from);
      add_to(period.idle, when_whole, share);
      const double gpus = sites.deliveries.nodes_at(site, from) * cluster.gpus_per_node;
      period.able_gpus = gpus >= job_gpus ? job_gpus : campaign.recovery.elastic ? gpus : 0;
      if (prices.gpu_hour || period.able_gpus == 0) continue;
      const double clock =
          share == 1 ? last_clock : sites.power_cap.clock(sites.fabric, costs, sites.job_gpus(), share);
      period.work_energy = energy_cost(working_gpu_power(cluster, clock) * period.able_gpus, costs);
    }
  }
  if (prices.gpu_hour) {
    rented_gpus_ += cluster.gpus();
  } else {
    gpu_capital_ += cluster.gpus() * prices.gpu;
  }
  fabric_capital_ += findings.bill.total.price;
  stock_capital_ += stock * cluster.sites;
  job_gpus_ += job_gpus * cluster.sites;
}

void CostModel::add_long_haul(const FabricFindings& all) {
  const Ownership& ownership = all.long_haul_ownership;
  const double life = all.design.groups.front().costs.life.count();
  fabric_capital_ += ownership.purchase;
  periods_.push_back({.idle = {.fabric = ownership.purchase / life,
                               .repairs = ownership.repairs / life,
                               .fabric_energy = ownership.energy / life}});
}

Watts CostModel::power() const {
  double power = 0;
  for (const Watts site : site_powers_) power += site.value;
  return Watts{power};
}

std::vector<std::pair<Column, double>> CostModel::facts() const {
  std::vector<std::pair<Column, double>> facts{{{"capital", "currency"}, capital()},
                                               {{"capital_gpus", "currency"}, gpu_capital_},
                                               {{"capital_stock", "currency"}, stock_capital_},
                                               {{"gpus_rented", "1"}, rented_gpus_},
                                               {{"site_power_w", "W"}, power().value}};
  for (std::size_t site = 0; site_powers_.size() > 1 && site < site_powers_.size(); ++site)
    facts.push_back({{fmt::format("power_w_site_{}", site), "W"}, site_powers_[site].value});
  return facts;
}

RunCost CostModel::cost_of(const ReplicaResult& run) const {
  RunCost cost;
  double able_gpu_seconds = 0;
  double work_energy = 0;
  for (const Period& period : periods_) {
    const double seconds = std::max(std::min(run.duration, period.until) - period.from, Seconds{0}).count();
    add_to(cost, period.idle, seconds);
    able_gpu_seconds += period.able_gpus * seconds;
    work_energy += period.work_energy * seconds;
  }
  // A GPU draws its working power in every step, whether or not that is kept. At any other time it idles.
  double working = 0;
  for (const Spent account : {Spent::productive, Spent::slowed, Spent::lost, Spent::power_cap})
    working += run.share(account) * job_gpus_ * run.duration.count();
  if (able_gpu_seconds > 0) cost.node_energy += work_energy * std::min(working / able_gpu_seconds, 1.0);
  return cost;
}

}  // namespace lightcone
