// This file replays a simulated step with other compute times, without simulating the network again.

#pragma once

#include <vector>

#include "program/interpreter.hpp"
#include "workload/job.hpp"

namespace lightcone {

/// Holds, for each actor, the factor by which its compute times are multiplied.
using Slowness = IdVector<ActorId, double>;

/// Runs a simulated step again with other compute times. Each operation takes as long as it did in the simulation, so
/// a replay needs no routes and no events, and is much quicker. Threads may replay at once.
class StepReplay {
 public:
  /// `simulated` must hold the start and end of every operation, in its `uses`. The job must outlive this object.
  StepReplay(const Job& job, const Outcome& simulated);

  const Job& job() const { return job_; }

  /// Returns the number of instructions that it takes to replay all workers once.
  double instructions() const { return instructions_; }
  /// Returns the time for which an actor computes in a step when none of its GPUs is slow.
  Seconds work_of(ActorId actor) const { return work_[actor]; }

  /// Returns the time at which a worker's last actor finishes. Jitter and throttling come from `draw`, and the lasting
  /// slowness of GPUs comes from `slowness`.
  Seconds run(std::uint32_t worker, const Stragglers& draw, const Slowness& slowness) const;

 private:
  /// In one turn, an actor runs until it must wait at the instruction `until`, or until its script ends.
  struct Turn {
    ActorId actor;
    std::uint32_t until;
  };

  /// Tracks an actor's progress through the operations of one of its channels. A worker's operations are numbered
  /// across all its channels, so the cursor starts at the number of this channel's first operation.
  struct Slot : SlotCursor {
    Seconds last_end{};
    /// Adding this to the number of an operation gives the place of its duration. It may wrap round.
    std::uint32_t to_duration = 0;
  };

  struct Worker {
    std::vector<Turn> turns;       // In this order, no actor waits for an operation that is not yet posted.
    std::vector<Slot> slots;       // These are the slots of all actors, as they are at the start of the step.
    std::vector<float> durations;  // The operations took this many seconds. Channels with equal ones share them.
    std::uint32_t operations = 0;
  };

  /// Fills in the worker's slots and durations, and returns how many actors post each operation.
  std::vector<std::uint32_t> number_operations(Worker& worker, IdRange<ActorId> actors, const Outcome& simulated);
  void order_turns(Worker& worker, IdRange<ActorId> actors, std::vector<std::uint32_t> missing_posts) const;

  const Job& job_;
  std::vector<Worker> workers_;
  IdVector<ActorId, std::uint32_t> first_slots_;  // Each actor's slots start at this index in its worker's `slots`.
  IdVector<ActorId, Seconds> work_;
  double instructions_ = 0;
};

}  // namespace lightcone
