// Defines the events of the flow model: what regions send to one another, and to themselves, during a step.

#pragma once

#include <variant>

#include "lightcone/engine.hpp"
#include "program/program.hpp"
#include "program/step_time.hpp"

namespace lightcone {

namespace message {

/// Tells a channel's owner that all its posters in one region are ready at the time `at`. That time may lie in the
/// future, or up to one feedback delay in the past.
struct Post {
  /// This is the channel's index among those that the receiving region owns.
  std::uint32_t index;
  std::uint32_t use;
  std::uint32_t operation;
  std::uint32_t posters;
  StepTime at;
};

/// Tells the regions whose links a pattern uses that it starts to compete for them. `run` counts the phases of its
/// channel, so that a late message about an earlier phase can be ignored.
struct Join {
  PatternId pattern;
  std::uint32_t run;
};

/// Tells the same regions that the pattern has moved all its bytes.
struct Leave {
  PatternId pattern;
  std::uint32_t run;
};

/// Tells a pattern's owner, and its other regions, the rate that one region's links allow it. An infinite rate
/// withdraws the offer.
struct Offer {
  PatternId pattern;
  std::uint32_t run;
  RegionId region;
  Rate rate;
};

/// A region sends this to itself, to share its links out again once all the changes of this instant are in.
struct Solve {};

/// An owner's timer, on which it checks whether a channel's running phase is about to end.
struct CheckEnd {
  /// This is the channel's index among those that the region owns.
  std::uint32_t index;
};

/// Tells a region that has waiters on a channel that an operation is over. It arrives at that very moment.
struct Finished {
  ChannelId channel;
  std::uint32_t use;
  StepTime started;
};

}  // namespace message

using StepMessage = std::variant<message::Post, message::Join, message::Leave, message::Offer, message::Solve,
                                 message::CheckEnd, message::Finished>;
using StepEngine = Engine<Picoseconds, StepMessage>;
using StepContext = StepEngine::Context;

}  // namespace lightcone
