#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fabric/fabric.hpp"
#include "lightcone/time.hpp"

namespace lightcone {

/// How many links a TierUse names.
inline constexpr std::size_t busiest_of_tier = 3;

/// A link's place among the tiers of a LinkUse.
inline std::uint32_t tier_of(const Fabric& fabric, LinkId link) {
  const Inventory& inventory = fabric.inventory();
  return inventory.is_scale_up(link) ? size32(fabric.topology().facts().cable_tiers)
                                     : inventory.cables[inventory.cable_of(link)].position.tier;
}

struct BusyLink {
  LinkId link;
  std::uint32_t tier;
  double use;  // its mean over the run, as a share of the capacity that it had at each moment
};

struct TierUse {
  std::string name;
  std::uint32_t links = 0;
  double mean = 0;             // over the run, as a share of what all its links carry when healthy
  std::vector<double> series;  // the same, in each bin
  std::vector<BusyLink> busiest;
};

/// What a run put on the links. Time is cut into equal bins, of which the last ends with the run.
struct LinkUse {
  Seconds bin{};
  std::vector<TierUse> tiers;                       // the fabric's, and then scale-up's if there is any
  std::vector<std::vector<double>> watched;         // the use of each watched link, in each bin
  std::vector<std::optional<BusyLink>> by_account;  // the busiest with that account's traffic alone
};

}  // namespace lightcone
