#pragma once

#include <optional>

#include "lightcone/settings.hpp"

namespace lightcone {

/// What a protocol and its software cost. The defaults are the ideal transport, which costs nothing.
struct Transport {
  /// What a generation of switches offers.
  struct Generation {
    Rate link_rate;
    std::uint32_t radix;
  };

  bool ideal = true;
  double efficiency = 1;  // payload over line rate
  double scale_up_efficiency = 1;
  Seconds network_hop{};  // the software's time for one transfer
  Seconds scale_up_hop{};
  Seconds launch{};  // and to begin one collective
  Seconds switch_latency{};
  std::optional<Generation> generation;
};

Transport read_transport(const Value& name);

}  // namespace lightcone
