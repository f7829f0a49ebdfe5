#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "network/outcome.hpp"

namespace lightcone {

/// What became of a run's data packets. Each that was sent was delivered, dropped or discarded.
struct PacketCounts {
  std::uint64_t sent = 0;
  std::uint64_t marked = 0;
  std::uint64_t dropped = 0;  // by a full buffer, a dead link or a bit error
  std::uint64_t delivered = 0;
  std::uint64_t discarded = 0;  // by the receiver: a duplicate, or too far out of order
  std::uint64_t reordered = 0;  // arrived ahead of an earlier one
  std::uint64_t retransmitted = 0;
  std::uint64_t timeouts = 0;
  std::uint64_t notices = 0;
  std::uint64_t pauses = 0;
  std::uint64_t corrupted = 0;        // whether then dropped, or sent again by the link
  std::uint64_t delivered_bytes = 0;  // of payload
  std::uint64_t peak_queue_bytes = 0;

  void operator+=(const PacketCounts& other);
};

inline constexpr auto packet_count_fields = std::to_array<std::pair<std::string_view, std::uint64_t PacketCounts::*>>(
    {{"sent", &PacketCounts::sent},
     {"marked", &PacketCounts::marked},
     {"dropped", &PacketCounts::dropped},
     {"delivered", &PacketCounts::delivered},
     {"discarded", &PacketCounts::discarded},
     {"reordered", &PacketCounts::reordered},
     {"retransmitted", &PacketCounts::retransmitted},
     {"timeouts", &PacketCounts::timeouts},
     {"notices", &PacketCounts::notices},
     {"pauses", &PacketCounts::pauses},
     {"corrupted", &PacketCounts::corrupted},
     {"delivered_bytes", &PacketCounts::delivered_bytes},
     {"peak_queue_bytes", &PacketCounts::peak_queue_bytes}});

inline void PacketCounts::operator+=(const PacketCounts& other) {
  const std::uint64_t peak = std::max(peak_queue_bytes, other.peak_queue_bytes);
  for (const auto& [name, field] : packet_count_fields) this->*field += other.*field;
  peak_queue_bytes = peak;
}

/// A run over time, in equal bins of which the last ends with it. docs/packets.md says what each series means.
struct PacketSeries {
  /// One port, or all those of a tier.
  struct Ports {
    std::string name;
    std::string tier;
    std::vector<double> queue, use, paused, marks, pauses, drops;
  };

  struct Sender {
    GpuId from;
    GpuId to;
    std::vector<double> rate, allowed_rate;
  };

  std::vector<double> times;  // seconds
  std::vector<Ports> tiers;
  std::vector<Ports> ports;
  std::vector<Sender> senders;
};

struct PacketReport {
  PacketCounts counts;
  std::vector<LinkId> congested_links;  // those with the deepest queues, and then those paused longest
  PacketSeries series;                  // only if links are measured
};

/// What either model gives. Every rank has all of it.
struct NetworkOutcome : Outcome {
  std::optional<PacketReport> packets;
};

}  // namespace lightcone
