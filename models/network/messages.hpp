#pragma once

#include <variant>

#include "lightcone/engine.hpp"
#include "network/layout.hpp"
#include "network/step_time.hpp"

namespace lightcone {

/// What regions tell one another, and themselves, during a step.
namespace message {

/// To a channel's owner: all its posters in one region are ready at `at`, which may lie ahead or a feedback delay back.
struct Post {
  std::uint32_t place;  // of the channel, among the owner's
  std::uint32_t use;
  std::uint32_t operation;
  std::uint32_t posters;
  StepTime at;
};

/// From the owner to the regions that a pattern touches. A `run` is one phase of it; runs count up.
struct Join {
  PatternId pattern;
  std::uint32_t run;
};

struct Leave {
  PatternId pattern;
  std::uint32_t run;
};

/// From a region to the others of a pattern, and its owner: the rate that its links allow. Infinity withdraws it.
struct Offer {
  PatternId pattern;
  std::uint32_t run;
  RegionId region;
  Rate rate;
};

/// A region to itself: share the links out again, now that all changes of this instant are in.
struct Solve {};

/// An owner to itself: see whether the end of the running phase is due.
struct Due {
  std::uint32_t place;  // of the channel, among the region's
};

/// To each region that has waiters, at the moment that an operation is over.
struct Finished {
  std::uint32_t place;  // of the branch, among the region's
  std::uint32_t use;
  StepTime started;
};

}  // namespace message

using StepMessage = std::variant<message::Post, message::Join, message::Leave, message::Offer, message::Solve,
                                 message::Due, message::Finished>;
using StepEngine = Engine<Picoseconds, StepMessage>;
using StepContext = StepEngine::Context;

}  // namespace lightcone
