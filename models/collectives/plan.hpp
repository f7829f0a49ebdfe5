#pragma once

#include <cmath>
#include <functional>

#include "collectives/wiring.hpp"

namespace lightcone {

/// The collective that an algorithm is asked to plan. The group has two ranks or more.
struct Call {
  const GroupShape& shape;
  Collective collective;
  /// This is the highest load of any rank in a skewed all-to-all.
  double peak_load = 1;

  const FabricSpec& spec() const { return shape.fabric->spec(); }
  const Transport& transport() const { return spec().transport; }
};

/// A figure that has one value for the scale-up domain and another for the network between domains.
struct BySide {
  double scale_up = 0;
  double network = 0;
};

/// Describes how a stage's pipeline fills. NCCL cuts a smaller buffer into smaller chunks, which fill it sooner.
struct Ramp {
  /// A full pipeline holds this much of the buffer.
  Bytes in_flight;
  /// The filling takes at most this multiple of the time in which the buffer streams through, unless `keeps_chunks`.
  double most = 0;
  /// If this is set, the chunks shrink only as the square root of the buffer's size.
  bool keeps_chunks = false;

  /// Returns the time of the filling, as a multiple of the time in which a buffer of `size` streams through.
  double multiple(Bytes size) const {
    if (most == 0 || size.value == 0) return 0;
    const double filled = 1 / (1 + (in_flight / (size * most)));
    return (in_flight / size) * (keeps_chunks ? std::sqrt(filled) : filled);
  }
};

/// A set of transfers that run together, with the data pipelined through them. It becomes one phase of a schedule.
struct Stage {
  /// Stages of one algorithm that have the same number have the same transfers, and so share a pattern.
  std::uint32_t number = 0;
  /// Adds the stage's transfers for one group.
  std::function<void(Wiring&)> wire;
  /// Counts the hops that the data takes one after another, in each lap.
  BySide hops;

  /// Gives the shares of the buffer that pass the busiest scale-up port and the busiest NIC in each lap. This and the
  /// estimate of the paths serve the closed form of the links' time.
  BySide load;
  PathEstimate path_estimate;

  double laps = 1;
  /// If this is set, each transfer runs from its destination to its source.
  bool reversed = false;
  /// If this is set, every hop is a step of the phase. Otherwise only the network hops are steps, if there are any.
  bool lockstep = false;
  /// If this is set, the stage is a ring through NICs. Each of its steps is posted by the host, and some of its chunks
  /// stream while others wait for their hops.
  bool relays = false;
  /// This share of the buffer passes the busiest of a tree's channels.
  double tree_channel_load = 0;
  Ramp ramp;
};

/// Describes how an algorithm runs one collective.
struct CollectivePlan {
  /// The stages run one after another.
  std::vector<Stage> stages;
  /// If this is set, `auto` may choose the plan wherever NCCL's estimate does not choose.
  bool automatic = false;
  /// This is unset if the plan needs switches that the fabric lacks.
  bool has_hardware = true;
  /// The algorithm reaches this share of the links' payload rate.
  double efficiency = 1;
  /// The software takes this long to walk through the ranks, on top of the launch and the hops.
  Seconds bookkeeping{};
  /// A rank sends this many messages through its NIC, each with an equal part of the buffer.
  double messages = 0;
  /// The software takes this much longer under the Simple protocol.
  Seconds setup{};
  bool has_ll = true;
  bool has_ll128 = true;
};

}  // namespace lightcone
