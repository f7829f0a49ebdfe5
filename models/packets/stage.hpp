#pragma once

#include "packets/packet_spec.hpp"
#include "packets/recorder.hpp"

namespace lightcone::packet {

/// What the parts of one run share.
struct Stage {
  const PacketSpec& spec;
  const PortMap& map;
  const Connections& connections;
  const Partition& partition;
  std::uint32_t classes;
  Recorder* recorder;  // if anything is recorded

  struct alignas(64) ThreadCounts : PacketCounts {};
  std::vector<ThreadCounts> thread_counts;

  PacketCounts& counts(const Context& context) { return thread_counts[partition.thread_of(context.self())]; }

  /// The queues of a port are its classes', the first served first.
  std::uint32_t queue_of(PortId port, std::uint32_t priority) const { return (port * classes) + priority; }

  /// Acknowledgements and notices travel above all classes: they take their path's latency, and no capacity.
  void tell_sender(Context& context, const message::Feedback& feedback, Picoseconds delay = {}) const {
    const Connection& connection = connections.of(feedback.pair);
    context.send(connection.source, context.now() + std::max({connection.latency, delay, context.lookahead()}),
                 feedback);
  }
};

}  // namespace lightcone::packet
