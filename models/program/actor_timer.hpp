// Runs actors' scripts against their own clocks, and books where their time goes. The flow model and the packet model
// both do this, and differ only in how they find when an operation ends.

#pragma once

#include <optional>
#include <span>
#include <vector>

#include "program/interpreter.hpp"
#include "program/network_options.hpp"
#include "program/outcome.hpp"

namespace lightcone {

/// An actor in the middle of its script. Its clock runs ahead of the engine's, so that compute costs no events.
struct TimedActor {
  TimedActor(const Program& program, ActorId actor, const NetworkOptions& options)
      : id(actor),
        traced(std::ranges::binary_search(options.traced_actors, actor)),
        script(program.script_of(actor)),
        pace(program.pace_of(actor)) {}

  ActorId id;
  bool traced;
  bool done = false;
  std::span<const Instruction> script;
  Program::Pace pace;
  ScriptCursor cursor;
  StepTime clock{};
  /// The speed of its GPUs in this epoch, as a share of their healthy speed. It is zero while one is dead.
  double speed = 1;
  /// The factor by which its times count in the accounts.
  double weight = 1;
  /// The time that stragglers have added to its compute so far.
  Seconds straggling{};
  /// What remains, at healthy speed, of a compute that the end of an epoch interrupted.
  std::optional<Seconds> work_left;
};

/// When one operation ran.
struct OperationTimes {
  StepTime start;
  StepTime end;
};

/// When one instruction of a traced actor ended.
struct InstructionEnd {
  ActorId actor;
  StepTime at;
};

class ActorTimer {
 public:
  ActorTimer(const Program& program, const NetworkOptions& options)
      : program_(program),
        ignores_stragglers_(options.ignore_stragglers),
        accounts_(program.accounts()),
        exposures_(program.accounts()) {}

  /// No compute runs past `end`, because a fault may change the speed of the GPUs there.
  void begin_epoch(StepTime end) { epoch_end_ = end; }

  /// Runs an actor until it must wait or the epoch ends. Returns true once, from the call in which its script ends.
  ///
  /// `post(instruction, use)` announces that the actor is ready at its present clock. `take_ended(instruction, use)`
  /// returns the OperationTimes of that use, or nothing if its end is not known yet. After it has returned them, it is
  /// not asked for the same actor and use again.
  template <class Slots, class Post, class TakeEnded>
  bool run(TimedActor& actor, Slots& slots, Post post, TakeEnded take_ended) {
    const auto compute = [&](const Instruction& instruction) { return run_compute(actor, instruction); };
    const auto wait = [&](const Instruction& instruction, std::uint32_t use) {
      const std::optional<OperationTimes> times = take_ended(instruction, use);
      if (!times) return false;
      exposures_[instruction.account] += exposure_of(actor.clock, times->start, times->end) * actor.weight;
      spend(actor, instruction, std::max(actor.clock, times->end));
      return true;
    };
    const auto finish = [&](const Instruction&) {
      if (actor.traced) trace_.push_back({actor.id, actor.clock});
    };
    return run_script(actor.script, actor.cursor, slots, compute, post, wait, finish) &&
           !std::exchange(actor.done, true);
  }

  /// These two hold an entry for each account: the sum over actors, each times its weight.
  const std::vector<Seconds>& accounts() const { return accounts_; }
  const std::vector<Exposure>& exposures() const { return exposures_; }

  /// Returns the ends of the traced actors' instructions. Those of one actor are in the order of its script.
  const std::vector<InstructionEnd>& trace() const { return trace_; }

 private:
  /// Returns false if the compute outlasts the epoch, and keeps what remains of it.
  bool run_compute(TimedActor& actor, const Instruction& instruction) {
    const Seconds work = actor.work_left ? *actor.work_left : draw_work(actor, instruction);
    const StepTime end = actor.speed > 0 ? after(actor.clock, work / actor.speed) : never<Picoseconds>;
    if (end <= epoch_end_ && end < never<Picoseconds>) {
      actor.work_left.reset();
      spend(actor, instruction, end);
      return true;
    }
    const StepTime until = std::max(actor.clock, epoch_end_);
    actor.work_left = std::max(Seconds{}, work - (Seconds(until - actor.clock) * actor.speed));
    spend(actor, instruction, until);
    return false;
  }

  /// Returns how long the actor's next compute takes on healthy GPUs, and notes what stragglers add to it.
  Seconds draw_work(TimedActor& actor, const Instruction& instruction) const {
    if (ignores_stragglers_) return instruction.time;
    const Seconds work = program_.compute_time(actor.id, actor.cursor.next, instruction, actor.pace);
    actor.straggling += work - instruction.time;
    return work;
  }

  void spend(TimedActor& actor, const Instruction& instruction, StepTime until) {
    accounts_[instruction.account] += Seconds(until - actor.clock) * actor.weight;
    actor.clock = until;
  }

  const Program& program_;
  bool ignores_stragglers_;
  StepTime epoch_end_{};
  std::vector<Seconds> accounts_;
  std::vector<Exposure> exposures_;
  std::vector<InstructionEnd> trace_;
};

}  // namespace lightcone
