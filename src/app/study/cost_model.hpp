// Works out what a design costs to buy, what it draws, and what a run on it costs.

#pragma once

#include <vector>

#include "lightcone/units.hpp"
#include "results/records.hpp"

namespace lightcone {

struct FabricFindings;
struct ReplicaResult;
struct SiteFindings;

/// The cost of one run, or of a second of it. What is bought is charged for the share of its life that the run takes.
struct RunCost {
  double bought_gpus = 0;
  double rented_gpus = 0;
  double fabric = 0;
  double stock = 0;
  double repairs = 0;
  double storage = 0;
  double node_energy = 0;
  double fabric_energy = 0;
  double gpu_hours = 0;  // These count every GPU that has been delivered, and are no part of the total.

  double of_capital() const { return bought_gpus + fabric + stock; }
  double total() const { return of_capital() + rented_gpus + repairs + storage + node_energy + fabric_energy; }
};

/// The prices and the power of a whole design, over time. It keeps no reference to the design.
class CostModel {
 public:
  explicit CostModel(const FabricFindings& findings);

  double capital() const { return gpu_capital_ + fabric_capital_ + stock_capital_; }
  /// Returns the power of all sites.
  Watts power() const;
  /// Returns the design's capital and power, as results store them.
  std::vector<std::pair<Column, double>> facts() const;

  RunCost cost_of(const ReplicaResult& run) const;

 private:
  /// A time in which some part of the design costs the same each second.
  struct Period {
    Seconds from{};
    Seconds until = Seconds::max();
    RunCost idle;  // of a second in which no GPU works
    /// So many of the job's GPUs are able to work, and a second of their work takes this much more for energy.
    double able_gpus = 0;
    double work_energy = 0;
  };

  void add_sites(const SiteFindings& findings, const FabricFindings& all);
  void add_long_haul(const FabricFindings& all);

  std::vector<Period> periods_;
  std::vector<Watts> site_powers_;
  double gpu_capital_ = 0;
  double fabric_capital_ = 0;
  double stock_capital_ = 0;
  double rented_gpus_ = 0;
  double job_gpus_ = 0;
};

}  // namespace lightcone
