#pragma once

#include <functional>

#include "collectives/wiring.hpp"

namespace lightcone {

/// What an algorithm is asked for. The group has two ranks or more.
struct Call {
  const GroupShape& shape;
  Collective collective;
  double peak_load = 1;  // of a skewed all-to-all

  const FabricSpec& spec() const { return shape.fabric->spec(); }
  const Transport& transport() const { return spec().transport; }
};

/// Something of scale-up, and the same of the network.
struct BySide {
  double scale_up = 0;
  double network = 0;
};

/// Transfers that run together, as a pipeline. It becomes one phase.
struct Stage {
  std::uint32_t number = 0;  // an algorithm's stages of one number have the same wiring
  std::function<void(Wiring&)> wire;
  BySide hops;  // one after another, in each lap

  // These two are for the cost alone.
  BySide load;  // shares of the buffer, in each lap: through the busiest scale-up port, and the busiest NIC
  Passage passage;

  double laps = 1;
  bool reversed = false;  // each transfer runs from its destination to its source
  bool lockstep = false;  // every hop is a step; otherwise only those of the network are, if there are any
};

/// How an algorithm runs one collective.
struct Plan {
  std::vector<Stage> stages;  // one after another
  bool automatic = false;     // `auto` may choose it
  double efficiency = 1;
  Seconds posting{};  // the software's time, besides launch and hops
  Seconds setup{};    // the same, under the Simple protocol alone
  bool has_ll = true;
  bool has_ll128 = true;
};

}  // namespace lightcone
