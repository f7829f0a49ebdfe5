#pragma once

#include <vector>

#include "fabric/costs.hpp"
#include "fabric/fabric.hpp"

namespace lightcone {

/// Power and price.
struct Expense {
  Watts power;
  double price = 0;

  friend Expense operator+(Expense a, Expense b) { return {a.power + b.power, a.price + b.price}; }
  friend Expense operator*(Expense a, double count) { return {a.power * count, a.price * count}; }
  void operator+=(Expense other) { *this = *this + other; }
};

/// A tier of cables, and the switches that they lead up to.
struct TierBill {
  std::uint64_t switches = 0;
  std::uint64_t spare_ports = 0;
  std::uint64_t cables = 0;
  std::uint64_t modules = 0;
  std::uint64_t engines = 0;
  std::uint64_t lasers = 0;
  Expense of_switches;
  Expense of_optics;
  Expense of_cables;  // copper, or fibre

  Expense total() const { return of_switches + of_optics + of_cables; }
  void operator+=(const TierBill& other);
};

/// The NICs that lie so many links from the first, and how many shortest paths lead to each.
struct Distance {
  std::uint32_t hops;
  std::uint64_t nics;
  double fewest_paths;
  double most_paths;
};

/// The bill of materials, over all sites.
struct Bill {
  std::vector<TierBill> tiers;  // one for each of the fabric's
  TierBill scale_out;           // their sum, without scale-up
  std::uint64_t nics = 0;
  Expense of_nics;
  Expense total;
  Rate bisection;
  std::vector<Distance> distances;
  Watts node_rack_heat;
  Watts switch_rack_heat;  // of the hottest tier, with its optics
};

Bill make_bill(const Fabric& fabric, const Costs& costs);

/// The tier of cables that leads up to a switch.
std::size_t tier_of_switch(const Fabric& fabric, SwitchId id);

struct DailyRepairs {
  double count = 0;
  double optics_price = 0;  // of those that are replaced
};

/// The fabric's cost over its life, undiscounted.
struct Ownership {
  double purchase;
  double energy;
  double repairs;

  double total() const { return purchase + energy + repairs; }
};

Ownership cost_of_ownership(const Bill& bill, const Costs& costs, const DailyRepairs& repairs);

}  // namespace lightcone
