#pragma once

#include <optional>
#include <string>

#include "lightcone/settings.hpp"

namespace lightcone {

/// What a protocol and its software cost. The defaults are the ideal transport, which costs nothing. The catalogue
/// says what each figure means.
struct Transport {
  /// What a generation of switches offers.
  struct Generation {
    std::string name;
    Rate link_rate;
    std::uint32_t radix;
  };

  /// One of NCCL's ways to move a chunk.
  struct Protocol {
    double share = 1;  // of the bytes sent, that is payload
    Seconds launch{};
    Seconds scale_up_hop{};
    Seconds network_hop{};
  };

  bool ideal = true;
  double efficiency = 1;  // payload over line rate
  double scale_up_efficiency = 1;
  Seconds network_hop{};  // the software's time for one transfer
  Seconds scale_up_hop{};
  Seconds launch{};  // and to begin one collective
  Seconds switch_latency{};
  std::optional<Generation> generation;

  Protocol ll;
  Protocol ll128;
  Rate ll_host_rate;

  double relay_slowdown = 1;
  double relay_efficiency = 1;
  double tree_efficiency = 1;
  double reduction_efficiency = 1;
  Seconds reduction_setup{};
  double exchange_efficiency = 1;
  Seconds exchange_setup{};
  Seconds message_time{};

  double staging_efficiency = 1;
  Seconds staging_hop{};

  Protocol simple() const { return {1, launch, scale_up_hop, network_hop}; }
};

/// A name from the catalogue, or a table that overrides the figures of its `base`.
Transport read_transport(const Value& value);
/// That name, or that base.
Value transport_name(const Value& value);

}  // namespace lightcone
