#pragma once

#include "fabric/route.hpp"

namespace lightcone {

class Health;

/// Computes routes between two NICs of one site from the fabric's structure. Each call adds to the route's spans
/// and avoided cables, and sets its latency.
class Topology {
 public:
  virtual ~Topology() = default;

  /// Spreads a transfer evenly over all healthy shortest paths. False if there is none.
  virtual bool spread(NicId from, NicId to, const Health& health, Route& route) const = 0;

  /// Puts `share` of a transfer on the one shortest path that `hash` picks. False, with no span added, if it is dead.
  virtual bool pick(NicId from, NicId to, std::uint64_t hash, double share, const Health& health,
                    Route& route) const = 0;

  /// The cables that `spread` treats as one pool with this one while all are healthy. No span leaves its bundle.
  virtual IdRange<CableId> bundle_of(CableId cable) const = 0;
};

}  // namespace lightcone
