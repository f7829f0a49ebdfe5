#pragma once

#include <variant>

#include "lightcone/engine.hpp"
#include "network/program.hpp"
#include "network/step_time.hpp"

/// The packet model. Each node and each switch is a process of the engine, and one more conducts the program.
namespace lightcone::packet {

/// One end of a cable, which sends on one of its links and receives on the other.
using PortId = std::uint32_t;
/// A queue pair: one stream of packets from one node to another.
using PairId = std::uint32_t;

inline constexpr std::uint32_t none = UINT32_MAX;
inline constexpr ProcessId conductor_process = 0;

struct Packet {
  PairId pair;
  std::uint32_t sequence;
  std::uint32_t cursor;   // in the table of ways
  PortId ingress;         // through which it comes to its present device
  std::uint16_t size;     // on the wire
  std::uint16_t attempt;  // counts its sender's fresh starts
  std::uint8_t priority;
  std::uint8_t account;
  bool adaptive : 1;
  bool last : 1;  // of its message
  bool marked : 1;
};

namespace message {

/// A port to itself: see whether a packet can leave.
struct Wake {
  PortId port;
};

/// To a port, from its peer: credit comes back, or PFC pauses or resumes a class.
struct Permit {
  enum class Kind : std::uint8_t { credit, pause, resume };

  PortId port;
  std::uint32_t bytes;
  std::uint8_t priority;
  Kind kind;
};

/// From the conductor to a sender: its next message.
struct Send {
  PairId pair;
  std::uint32_t packets;
  std::uint16_t last_payload;
  std::uint8_t priority;
  std::uint8_t account;
};

/// To a sender. A timeout comes from where its packet was lost, so that no timer runs in vain.
struct Feedback {
  enum class Kind : std::uint8_t { notice, ack, nak, timeout };

  PairId pair;
  std::uint32_t sequence;  // that was lost, or that the receiver expects
  std::uint16_t attempt;
  Kind kind;
};

/// To the conductor, one lookahead after a message is whole.
struct Delivered {
  PairId pair;
};

/// The conductor to itself: a channel's phase reaches its scale-up ports, or one of those may be done with a phase.
struct EnterScaleUp {
  ChannelId channel;
};

struct ScaleUpDue {
  LinkId link;
};

/// The conductor to itself: all but the background is done.
struct Stop {};

}  // namespace message

using Message = std::variant<Packet, message::Wake, message::Permit, message::Send, message::Feedback,
                             message::Delivered, message::EnterScaleUp, message::ScaleUpDue, message::Stop>;
using PacketEngine = Engine<Picoseconds, Message>;
using Context = PacketEngine::Context;

}  // namespace lightcone::packet
