#pragma once

#include "fabric/bill.hpp"
#include "scale_across/outages.hpp"

namespace lightcone {

struct LongHaulPrices {
  double fibre;  // a metre
  Expense amplifier;
  Expense gateway_port;  // for each Costs::port_rate
};

LongHaulPrices read_long_haul_prices(const Settings& settings);

/// The parts of one route that has wavelengths.
struct RouteBill {
  const RouteGraph::Route* route;
  std::uint32_t modules;
  std::uint32_t amplifiers;  // one after each reach of its modules
  Expense of_modules;
  Expense of_line;   // fibre and amplifiers
  Expense of_ports;  // of the routers at its ends; at a site, also those that face the fabric

  double faults_per_day = 0;  // those of its ducts too

  Expense total() const { return of_modules + of_line + of_ports; }
};

struct LongHaulBill {
  std::vector<RouteBill> routes;
  Expense total;
  DailyRepairs repairs;
};

LongHaulBill make_bill(const RouteGraph& graph, const std::vector<Outage>& outages, const LongHaulPrices& prices);

}  // namespace lightcone
