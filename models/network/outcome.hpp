#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "lightcone/engine.hpp"
#include "lightcone/lists.hpp"
#include "network/link_use.hpp"
#include "network/program.hpp"
#include "network/step_time.hpp"

namespace lightcone {

/// When one operation of a channel ran.
struct Use {
  ChannelId channel;
  std::uint32_t number;
  std::uint32_t operation;
  StepTime start;
  StepTime end;
};

/// How the operations that actors wait for lie against those waits.
struct Exposure {
  Seconds for_peers{};  // waiting for one to start
  Seconds exposed{};    // waiting while it runs
  Seconds hidden{};     // doing something else while it runs

  void operator+=(const Exposure& other) {
    *this = {for_peers + other.for_peers, exposed + other.exposed, hidden + other.hidden};
  }
  Exposure operator*(double factor) const { return {for_peers * factor, exposed * factor, hidden * factor}; }
  Exposure operator/(double divisor) const { return {for_peers / divisor, exposed / divisor, hidden / divisor}; }
};

/// Of an actor that comes to wait at `clock` for an operation that runs from `start` to `end`.
inline Exposure exposure_of(StepTime clock, StepTime start, StepTime end) {
  const StepTime met = std::clamp(clock, start, end);
  return {std::max(start, clock) - clock, end - met, met - start};
}

/// What running a program gives. Every rank has all of it.
struct Outcome {
  IdVector<ActorId, Seconds> finishes;
  Seconds duration{};                          // until the last actor is done
  std::vector<Seconds> accounts;               // the time booked to each, as a mean over actors
  IdVector<ChannelId, std::vector<Use>> uses;  // only if asked for
  EngineCounts counts;
  std::vector<Exposure> exposures;        // by account, as means over actors
  IdVector<ActorId, Seconds> straggling;  // what each one's compute took beyond its script's times, faults apart
  LinkUse links;                          // only if asked for
  std::map<ActorId, std::vector<StepTime>> traces;  // when each instruction of a traced actor ended
};

}  // namespace lightcone
