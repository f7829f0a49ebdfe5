#pragma once

#include <optional>

#include "lightcone/settings.hpp"
#include "network/traffic.hpp"

namespace lightcone {

enum class FlowControl : std::uint8_t { pfc, credit, none };

/// A queue marks nothing up to `least`, all beyond `most`, and in between a share that rises to `probability`.
struct EcnSpec {
  double least;  // bytes
  double most;
  double probability;

  double chance(double queue) const {
    return queue <= least ? 0 : queue > most ? 1 : probability * (queue - least) / (most - least);
  }
};

/// Rates are shares of the line rate.
struct DcqcnSpec {
  double gain;
  Picoseconds notice_interval;
  Picoseconds alpha_period;
  Picoseconds increase_period;
  double increase_bytes;
  std::uint32_t fast_steps;
  double additive_increase;
  double hyper_increase;
  double least_rate;
};

/// [fabric.packets]. Sizes are in bytes; those that are not given follow from each link or switch.
struct PacketSpec {
  std::uint32_t mtu;  // of payload
  std::uint32_t header;
  FlowControl flow_control;
  std::optional<Bytes> buffer;  // that the ports of a switch share
  double buffer_alpha;          // the most that one may hold, over what is free
  std::optional<Bytes> headroom;
  std::optional<Bytes> credit_buffer;
  bool controls_congestion;
  EcnSpec ecn;
  DcqcnSpec dcqcn;
  std::uint32_t reorder_window;  // in packets
  Picoseconds flowlet_gap;
  Picoseconds retransmit_timeout;
  double bit_error_rate;
  bool link_retry;
  Seconds work_limit;
  std::uint32_t queue_pairs;
  std::vector<Flow> background;

  std::uint32_t full_packet() const { return mtu + header; }
};

/// Nothing under the flow model, though the keys that are given must still make sense. `fabric` is the scenario's.
std::optional<PacketSpec> read_packet_spec(const Settings& scenario, const Fabric& fabric);

}  // namespace lightcone
