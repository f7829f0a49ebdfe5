#pragma once

#include <map>

#include "campaign/step_model.hpp"
#include "workload/job.hpp"

namespace lightcone {

/// Simulates the whole step for each new state, on all ranks of a replica. Job control asks on the root, while the
/// other ranks `serve`.
class ExactStep final : public StepModel {
 public:
  ExactStep(Team team, const Fabric& fabric, const Job& job) : team_(std::move(team)), fabric_(fabric), job_(job) {}

  Seconds step_time(std::uint32_t site, const ClusterState& state, const SiteChanges& changes) override;
  Seconds step_time(std::uint32_t site, const SiteState& state);

  /// Collective. The other ranks take part in the root's simulations, until the root calls this too.
  void serve() const;

 private:
  /// Collective, with the root's state.
  Seconds simulate(std::uint32_t site, SiteState state) const;

  Team team_;
  const Fabric& fabric_;
  const Job& job_;
  std::map<std::pair<std::uint32_t, SiteState>, Seconds> known_;
};

}  // namespace lightcone
