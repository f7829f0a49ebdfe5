#pragma once

#include "packets/stage.hpp"

namespace lightcone::packet {

/// The memory of switches, and the flow control that guards it. A packet is booked to the port and class through which
/// it came, from its arrival until it begins to leave.
///
/// - Under PFC, an ingress that holds more than alpha times the free shared buffer pauses its peer, and what still
///   comes goes to its own headroom. It resumes once that is empty, and it is two packets below the threshold.
/// - With no flow control, an egress queue of that size drops.
/// - Under credits each ingress has a buffer of its own, and returns an eighth of it at a time.
class Buffers {
 public:
  explicit Buffers(Stage& stage);

  /// What the peer of a port may send before it hears of it.
  std::int64_t first_credit(PortId port) const;

  /// For a packet that must wait behind `queued` bytes of its class. False if there is no room.
  bool admit(Context& context, DeviceId device, const Packet& packet, std::int64_t queued);
  /// For one that was admitted.
  void release(Context& context, DeviceId device, const Packet& packet);

  /// For one that did not stay.
  void pass(Context& context, const Packet& packet) {
    if (stage_.spec.flow_control != FlowControl::credit) return;
    Ingress& ingress = ingress_of(packet);
    ingress.held += packet.size;
    if (ingress.held < ingress.limit) return;
    permit(context, packet, message::Permit::Kind::credit, std::exchange(ingress.held, 0));
  }

  static constexpr std::int64_t endless_credit = INT64_MAX;

 private:
  struct Ingress {
    std::int64_t held = 0;   // in the shared buffer; under credits, what has left and is not yet returned
    std::int64_t extra = 0;  // in its headroom
    std::int64_t limit = 0;  // of its headroom; under credits, what is returned at a time
    bool pausing = false;
  };

  Ingress& ingress_of(const Packet& packet) { return ingresses_[stage_.queue_of(packet.ingress, packet.priority)]; }
  double threshold(DeviceId device) const { return stage_.spec.buffer_alpha * static_cast<double>(free_[device]); }
  double round_trip_bytes(PortId port) const;
  void permit(Context& context, const Packet& packet, message::Permit::Kind kind, std::int64_t bytes = 0) const;

  Stage& stage_;
  std::vector<Ingress> ingresses_;  // as queues are numbered
  std::vector<std::int64_t> free_;  // of each device's shared buffer
};

}  // namespace lightcone::packet
