#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "lightcone/settings.hpp"

namespace lightcone {

/// What it costs to move data: the figures of a network's protocol, and those of a GPU generation's interconnect. The
/// defaults are the ideal transport, which costs nothing. The two catalogues say what each figure means.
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

  /// Names the generation of GPUs whose figures NCCL's estimate takes. With `fastest`, no such estimate chooses.
  enum class Tuning : std::uint8_t { fastest, ampere, hopper, blackwell };

  bool ideal = true;
  double efficiency = 1;  // payload over line rate
  double scale_up_efficiency = 1;
  Seconds network_hop{};  // the software's time for one transfer
  Seconds scale_up_hop{};
  Seconds launch{};  // and to begin one collective
  Seconds switch_latency{};
  std::optional<Generation> generation;

  // These are the defaults of the keys of [fabric] that have the same names.
  std::string routing = "ecmp";
  std::uint32_t queue_pairs = 1;
  bool plane_failover = true;

  // These decide which algorithm and protocol a collective takes.
  Tuning tuning = Tuning::fastest;
  Seconds plugin_latency{};
  bool network_ll128 = true;
  bool flush_needs_simple = false;

  Protocol ll;
  Protocol ll128;
  Rate ll_host_rate;
  Seconds ll_chunk_time{};

  // These limit a collective's channels, and what each can carry.
  std::uint32_t most_nics = UINT32_MAX;
  std::uint32_t most_channels = 1;
  std::uint32_t channels_per_nic = 1;
  Rate tree_channel_rate;
  Bytes channel_window;
  bool flushes = false;
  double flush_slowdown = 1;

  double relay_slowdown = 1;
  double relay_efficiency = 1;
  Seconds proxy_time{};
  double ring_ramp = 0;

  double tree_efficiency = 1;
  double tree_ramp = 0;
  double pat_efficiency = 1;
  Seconds pat_rank_time{};

  double reduction_efficiency = 1;
  double reduction_ramp = 0;
  Seconds reduction_setup{};
  Seconds reduction_rank_time{};

  double exchange_efficiency = 1;
  double scale_up_exchange_efficiency = 1;
  double exchange_peer_loss = 0;
  double exchange_ramp = 0;
  Seconds exchange_setup{};
  Seconds message_time{};
  Seconds inline_message_time{};

  double staging_efficiency = 1;
  Seconds staging_hop{};

  Protocol simple() const { return {1, launch, scale_up_hop, network_hop}; }
};

/// Reads a name from the catalogue, or a table that overrides the figures of its `base`. The figures that it lacks are
/// those of the interconnect of the GPU of `cluster`, which must have been read.
Transport read_transport(const Value& value, const Settings& cluster);
/// Does the same for traffic that does not depend on the GPU.
Transport read_transport(const Value& value);
/// Returns that name, or that base.
Value transport_name(const Value& value);

}  // namespace lightcone
