#pragma once

#include <numeric>

#include "cli/json_output.hpp"
#include "reliability/outlook.hpp"
#include "study/design.hpp"

namespace lightcone {

/// What `fabric` finds for sites that are alike.
struct SiteFindings {
  SiteFindings(const SiteGroup& given, const CampaignSpec& campaign)
      : sites(given),
        clocks(given.failure_clocks(campaign)),
        bill(make_bill(given.fabric, given.costs)),
        faults(expect_faults(given.fabric, clocks)),
        ownership(cost_of_ownership(bill, given.costs, faults.network)),
        slices(slice_uses(given.fabric, faults.node_availability)) {}

  double faults_per_day() const { return std::reduce(faults.by_cause.begin(), faults.by_cause.end()); }

  const SiteGroup& sites;
  FailureClocks clocks;
  Bill bill;
  FaultOutlook faults;
  Ownership ownership;
  std::vector<SliceUse> slices;
};

/// All that it finds, which it prints in one of three forms.
struct FabricFindings {
  explicit FabricFindings(const Design& given);

  const Design& design;
  std::vector<SiteFindings> groups;
  LongHaulBill long_haul;
  Ownership long_haul_ownership;
};

Json to_json(const FabricFindings& findings);
std::string to_csv(const FabricFindings& findings);
std::string to_text(const FabricFindings& findings);

}  // namespace lightcone
