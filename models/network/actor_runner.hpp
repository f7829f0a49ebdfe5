#pragma once

#include <optional>
#include <vector>

#include "network/channel_owner.hpp"

namespace lightcone {

/// Runs the scripts of one region's actors. An actor runs ahead of the engine's clock until it must wait or the epoch
/// ends, so compute costs no events, and owners hear of most arrivals before they happen.
class ActorRunner {
 public:
  struct Finish {
    ActorId actor;
    StepTime at;
  };

  ActorRunner(const Layout& layout, RegionId region, ChannelOwner& owner);

  void begin_epoch(StepContext& context, const Epoch& epoch, const Router& router);
  void wake(StepContext& context, const message::Finished& finished);

  /// Of the actors that are done.
  const std::vector<Finish>& finishes() const { return finishes_; }

  /// The time booked to each account, summed over actors.
  const std::vector<Seconds>& accounts() const { return accounts_; }

 private:
  struct Slot {
    BranchId branch;
    std::uint32_t desk;
    std::uint32_t posted = 0;
    std::uint32_t awaited = 0;
  };

  struct Folded {
    std::uint32_t use;
    StepTime end;
  };

  /// The state of one of this region's branches.
  struct Desk {
    Arrivals arrivals;
    std::uint32_t finished = 0;  // the uses before this one are over
    Fifo<Folded> folded;         // not yet waited for; they send no Finished
  };

  struct State {
    ActorId id;
    std::vector<Slot> slots;
    double speed = 1;
    StepTime clock{};
    std::uint32_t next = 0;            // instruction
    std::optional<Seconds> work_left;  // of a compute instruction that an epoch's end cut short
    bool has_posted = false;           // the call that it is in
    bool done = false;
  };

  void run(StepContext& context, State& state);
  void post(StepContext& context, State& state, const Instruction& instruction);
  /// These two are false if the instruction cannot be completed yet.
  bool wait(const StepContext& context, State& state, const Instruction& instruction);
  bool compute(State& state, const Instruction& instruction);
  void spend(State& state, const Instruction& instruction, StepTime until);

  const Layout& layout_;
  ChannelOwner& owner_;
  StepTime horizon_{};
  std::vector<State> states_;
  std::vector<Desk> desks_;
  std::vector<Seconds> accounts_;
  std::vector<Finish> finishes_;
};

}  // namespace lightcone
