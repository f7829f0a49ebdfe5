// Prices a design, in the form in which results store that.

#include "study/priced_design.hpp"

#include <algorithm>
#include <iterator>
#include <memory>

#include "study/fabric_findings.hpp"

namespace lightcone {

namespace {

/// Circuit switches make the job's slice a fabric of its own, but the whole site is bought. This returns the whole in
/// that case, and otherwise null.
std::unique_ptr<const DesignPoint> whole_of(const DesignPoint& design) {
  const auto is_slice = [](const SiteGroup& group) { return group.fabric.swapped_nodes() > 1; };
  if (std::ranges::none_of(design.groups, is_slice)) return nullptr;
  return std::make_unique<const DesignPoint>(design.document.with({}), DesignPoint::Slice::whole_site);
}

}  // namespace

CostModel cost_model_of(const DesignPoint& design) {
  const auto whole = whole_of(design);
  return CostModel(FabricFindings(whole ? *whole : design));
}

PricedDesign price_design(const DesignPoint& design) {
  const auto whole = whole_of(design);
  const FabricFindings findings(whole ? *whole : design);
  const Expense long_haul = findings.long_haul.total;
  Expense total = long_haul;
  double energy_cost = findings.long_haul_ownership.energy;
  double gpus = 0;
  for (const SiteFindings& group : findings.groups) {
    total += group.bill.total;
    energy_cost += group.ownership.energy;
    gpus += static_cast<double>(group.sites.fabric.cluster().gpus());
  }
  const double life = design.groups.front().costs.life.count();
  PricedDesign priced{stored_text(to_json(findings)),
                      {{{"gpus_owned", "1"}, gpus},
                       {{"fabric_price", "currency"}, total.price},
                       {{"fabric_power_w", "W"}, total.power.value},
                       {{"long_haul_price", "currency"}, long_haul.price},
                       {{"long_haul_power_w", "W"}, long_haul.power.value},
                       {{"fabric_life_s", "s"}, life},
                       {{"fabric_energy_cost_per_s", "currency/s"}, energy_cost / life}},
                      std::make_shared<const CostModel>(findings)};
  std::ranges::move(priced.costs->facts(), std::back_inserter(priced.facts));
  return priced;
}

}  // namespace lightcone
