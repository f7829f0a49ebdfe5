#pragma once

#include <optional>

#include "packets/dcqcn.hpp"
#include "packets/sequence.hpp"
#include "packets/stage.hpp"

namespace lightcone::packet {

/// Both ends of every queue pair. The senders of one port and class take turns, each as its rate allows.
class Nics {
 public:
  struct Stuck {
    PairId pair;
    bool gave_up;  // or else it has no path
  };

  explicit Nics(Stage& stage);

  /// Puts this rank's senders on their present ways. Their ports must then be woken.
  void reroute();

  void handle(Context& context, const message::Send& send);
  void handle(Context& context, const message::Feedback& feedback);
  void receive(Context& context, const Packet& packet);

  /// When a sender of this queue is next allowed a packet.
  StepTime ready_at(std::uint32_t queue) const {
    return turns_[queue].empty() ? never<Picoseconds> : turns_[queue].front().first;
  }

  /// Its packet, unless it has meanwhile finished or takes another port.
  std::optional<Packet> take(Context& context, PortId port, std::uint32_t priority, double ticks_per_byte);

  /// Those of this rank's senders that cannot go on.
  std::vector<Stuck> stuck() const;

 private:
  using Turn = std::pair<StepTime, PairId>;

  struct Sender {
    SendSequence sequence;
    Dcqcn dcqcn;
    Way way;
    StepTime ready_at{};
    StepTime sent_at{};
    std::uint32_t choices = 0;  // of ways, so far
    std::uint16_t repeats = 0;  // each time that this wraps, the engine stops so that the work can be counted
    std::uint16_t last_payload = 0;
    std::uint8_t priority = 0;
    std::uint8_t account = 0;
    bool has_turn = false;
    bool sprays = false;
  };

  struct Receiver {
    ReceiveSequence sequence;
    StepTime next_notice{};
    std::uint32_t end = none;  // of the message, once its last packet is in
    std::uint32_t refused_attempt = none;
    std::uint32_t acknowledged = 0;  // in answer to the last duplicate
  };

  void choose_way(PairId pair);
  /// False if it has a turn already, or needs none.
  bool add_turn(PairId pair);
  void resume(Context& context, PairId pair);
  void pace(Context& context, PairId pair, std::uint32_t size, double ticks_per_byte);

  Stage& stage_;
  bool has_flowlets_;
  std::vector<Sender> senders_;
  std::vector<Receiver> receivers_;
  std::vector<std::vector<Turn>> turns_;  // a heap for each queue, the earliest first
};

}  // namespace lightcone::packet
