#pragma once

#include "packets/buffers.hpp"
#include "packets/nics.hpp"
#include "packets/packet_pool.hpp"
#include "packets/pause_cycle.hpp"

namespace lightcone::packet {

/// Moves packets from device to device, storing and forwarding. A port has a queue for each class, and serves them by
/// strict priority. A packet that finds its port free costs one event a link.
class Ports {
 public:
  /// How bad it got at a port.
  struct Congestion {
    LinkId link;
    std::int64_t peak_queue;
    Picoseconds stalled;
  };

  Ports(Stage& stage, Nics& nics);

  /// Gives a process's ports their present rates. A dead one loses its queues.
  void begin_epoch(Context& context, const Health& health);
  /// Counts the queues and stalls that a process's ports still have.
  void end_run(const Context& context);

  void handle(Context& context, const Packet& arriving);
  void handle(Context& context, const message::Wake& wake);
  void handle(Context& context, const message::Permit& permit);

  void prefetch_port(PortId port) const { prefetch(&ports_[port]); }

  /// These two are about this rank's ports: those that have sent, and those whose packets are still there.
  std::vector<Congestion> congestion() const;
  std::vector<Wait> waits() const;

 private:
  struct alignas(64) Port {
    StepTime free_at{};
    StepTime wake_at = never<Picoseconds>;
    double ticks_per_byte = 0;  // zero while it is dead
    Picoseconds latency;
    std::int64_t queued = 0;  // bytes, of all classes
    PortId peer;
    ProcessId peer_process;
    DeviceId device;
    std::uint32_t draws = 0;
    std::uint16_t stalled_classes = 0;
    bool of_nic;
    bool injects_next = false;  // a NIC that also forwards takes turns with its own senders
  };

  struct Queue {
    PacketPool::Queue packets;
    std::int64_t bytes = 0;
    std::int64_t credit;  // under PFC, none while it is paused and else endless
  };

  /// What only statistics need.
  struct History {
    StepTime queued_since{};  // at its present depth
    StepTime stalled_since{};
    std::int64_t peak_queue = 0;
    Picoseconds stalled{};
  };

  PortId next_port(Packet& packet);
  PortId choose_port(const Packet& packet);
  void forward(Context& context, PortId id, Packet packet);
  void serve(Context& context, PortId id);
  void send_next(Context& context, PortId id, std::uint32_t priority);
  Packet dequeue(Context& context, PortId id, Queue& queue);
  void transmit(Context& context, PortId id, Packet packet);
  void drop(Context& context, PortId id, const Packet& packet);
  void change_depth(const Context& context, PortId id, Queue& queue, std::int64_t bytes);
  void set_credit(const Context& context, PortId id, Queue& queue, std::int64_t credit);
  void end_stall(const Context& context, PortId id);

  bool may_send(const Queue& queue) const { return queue.credit >= stage_.spec.full_packet(); }
  std::uint64_t draw(PortId id) { return mix(mix(key_, id), ports_[id].draws++); }
  bool happens(PortId id, double chance) {
    return chance > 0 && static_cast<double>(draw(id) >> 11) * 0x1p-53 < chance;
  }
  PacketPool& pool(const Context& context) { return pools_[stage_.partition.thread_of(context.self())]; }
  void count(Context& context, PortId id, std::uint64_t PacketCounts::* total, Recorder::Measure measure);

  Stage& stage_;
  Nics& nics_;
  Buffers buffers_;
  std::uint64_t key_;
  std::vector<Port> ports_;
  std::vector<Queue> queues_;
  std::vector<History> histories_;
  std::vector<PacketPool> pools_;  // by thread
};

}  // namespace lightcone::packet
