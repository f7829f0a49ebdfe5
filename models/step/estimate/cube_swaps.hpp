// Lets the estimate follow a torus whose cubes are swapped, without routing the cubes' traffic again.

#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "step/site_change.hpp"

namespace lightcone {

/// Circuit switches put a spare cube in the very place of the cube that it replaces, with its addresses. The step
/// is then the same as if the old cube had stayed, and had taken on the spare's faults.
class CubeSwaps {
 public:
  static bool applies_to(const Fabric& fabric) { return fabric.swapped_nodes() > 1; }

  CubeSwaps(const Fabric& fabric, Placement placement)
      : fabric_(&fabric), placement_(std::move(placement)), sites_(fabric.cluster().sites) {}

  /// Returns a change with no moves that does the same to the step. Its faults are of single GPUs and cables.
  SiteChange filter(const SiteChange& change);

 private:
  struct Site {
    std::vector<Impairment> true_faults;
    /// These have been passed on, and are sorted.
    std::vector<Impairment> faults_in_place;
  };

  /// Adds the faults that stand for a true one.
  void put_in_place(const Impairment& fault, std::vector<Impairment>& faults) const;
  /// Returns the usual host of the work that a node does, if it does any.
  std::optional<NodeId> place_of(NodeId host) const;

  const Fabric* fabric_;
  Placement placement_;
  std::vector<Site> sites_;
};

}  // namespace lightcone
