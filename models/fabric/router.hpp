#pragma once

#include "fabric/health.hpp"
#include "fabric/placement.hpp"
#include "fabric/route.hpp"

namespace lightcone {

/// Bytes from one GPU to another of its site. They go through scale-up if they can, and else through these NICs.
struct Transfer {
  GpuId from;
  GpuId to;
  NicId from_nic;
  NicId to_nic;
  bool avoids_scale_up = false;
  double weight = 1;  // its bytes, as a multiple of its phase's
};

/// A transfer between two GPUs, each with its own NIC.
inline Transfer direct_transfer(const Fabric& fabric, GpuId from, GpuId to, double weight = 1) {
  return {from, to, fabric.nic_of(from), fabric.nic_of(to), false, weight};
}

/// A view of a fabric in one state, which routes transfers that are written for the job's home nodes.
struct Router {
  const Fabric& fabric;
  const Health& health;
  const Placement& placement;

  /// Overwrites `route`. Under ECMP, transfers between the same NICs hash alike only if `connection` is the same.
  void find(const Transfer& transfer, std::uint64_t connection, Route& route) const;

  /// As `find` under adaptive routing, whatever the fabric's is.
  void spread(const Transfer& transfer, Route& route) const;
  /// As `find` under ECMP with so many flows, even where the fabric's routing is adaptive.
  void find_hashed(const Transfer& transfer, std::uint64_t connection, std::uint32_t flows, Route& route) const;
};

}  // namespace lightcone
