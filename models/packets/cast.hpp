#pragma once

#include <deque>

#include "network/flow_options.hpp"
#include "network/outcome.hpp"

namespace lightcone::packet {

/// Runs the scripts of all actors. Each runs ahead of the engine's clock until it must wait or the epoch ends.
class Cast {
 public:
  struct Post {
    ChannelId channel;
    std::uint32_t use;
    std::uint32_t operation;
    std::uint8_t account;
    StepTime at;
  };

  /// The last actors are the `background`, which nobody waits for, and which is left out of the outcome.
  Cast(const Program& program, std::uint32_t background, const FlowOptions& options);

  void begin_epoch(const Router& router, StepTime end);
  /// A channel's uses end in order.
  void end_use(const Use& use);

  /// Those that nobody has taken yet.
  std::deque<Post>& posts() { return posts_; }
  bool is_done() const { return done_ == leads_; }
  /// Of the last actor that is done so far.
  StepTime end() const { return end_; }

  /// Gives every rank what the root's cast has found. Collective.
  Outcome outcome(const Team& team) const;

 private:
  struct Slot {
    std::uint32_t posted = 0;
    std::uint32_t awaited = 0;
  };

  struct State {
    std::vector<Slot> slots;
    bool traced = false;
    double share = 0;  // in the means
    double speed = 1;
    StepTime clock{};
    Seconds straggling{};
    std::uint32_t next = 0;            // instruction
    std::optional<Seconds> work_left;  // of a compute that an epoch's end cut short
    bool has_posted = false;           // the call that it is in
  };

  struct Mark {
    ActorId actor;
    StepTime at;
  };

  void run(ActorId id);
  /// These two return when the instruction ends, or nothing if that is not known yet.
  std::optional<StepTime> compute(ActorId id, const Instruction& instruction);
  std::optional<StepTime> wait(ActorId id, const Instruction& instruction);
  void spend(State& state, const Instruction& instruction, StepTime until);

  const Program& program_;
  const FlowOptions& options_;
  StepTime horizon_{};
  IdVector<ActorId, State> states_;
  std::uint32_t leads_;  // the actors before the background
  std::uint32_t done_ = 0;
  StepTime end_{};
  std::deque<Post> posts_;
  IdVector<ChannelId, std::vector<Use>> uses_;
  std::vector<Seconds> accounts_;    // as means over actors,
  std::vector<Exposure> exposures_;  // like these
  std::vector<Mark> marks_;          // the end of each instruction of a traced actor
};

}  // namespace lightcone::packet
