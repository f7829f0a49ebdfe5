#pragma once

#include <vector>

#include "network/messages.hpp"

namespace lightcone {

/// When one operation of a channel ran.
struct Use {
  ChannelId channel;
  std::uint32_t number;
  std::uint32_t operation;
  StepTime start;
  StepTime end;
};

/// What running a program gives. Every rank has all of it.
struct Outcome {
  IdVector<ActorId, Seconds> finishes;
  Seconds duration{};                          // until the last actor is done
  std::vector<Seconds> accounts;               // the time booked to each, as a mean over actors
  IdVector<ChannelId, std::vector<Use>> uses;  // only if asked for
  EngineCounts counts;
};

}  // namespace lightcone
