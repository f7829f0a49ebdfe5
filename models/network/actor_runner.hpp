#pragma once

#include <boost/container/small_vector.hpp>
#include <optional>
#include <queue>
#include <vector>

#include "network/channel_owner.hpp"
#include "network/flow_options.hpp"

namespace lightcone {

/// Runs the scripts of one region's actors. An actor runs ahead of the engine's clock until it must wait or the epoch
/// ends, so compute costs no events, and owners hear of most arrivals before they happen.
class ActorRunner {
 public:
  struct Finish {
    ActorId actor;
    StepTime at;
    Seconds straggling;
  };

  /// The end of a traced actor's instruction.
  struct Mark {
    ActorId actor;
    StepTime at;
  };

  ActorRunner(const Layout& layout, RegionId region, ChannelOwner& owner, const FlowOptions& options);

  void begin_epoch(StepContext& context, const Epoch& epoch, const Router& router);
  void wake(StepContext& context, const message::Finished& finished);

  /// Prefetches what `wake` reads for the branch at `place`, `depth` pointers away.
  void anticipate(std::uint32_t place, int depth) const;

  /// No post that these actors have sent away, or will yet make, causes an event between regions for an earlier time.
  /// All events before `now` are done.
  StepTime quiet_until(StepTime now, Picoseconds lookahead);

  /// Of the actors that are done.
  const std::vector<Finish>& finishes() const { return finishes_; }

  /// The time booked to each account, summed over actors.
  const std::vector<Seconds>& accounts() const { return accounts_; }
  const std::vector<Exposure>& exposures() const { return exposures_; }

  const std::vector<Mark>& marks() const { return marks_; }

 private:
  static constexpr std::uint32_t none = ~0U;

  struct Slot {
    std::uint32_t desk;
    std::uint32_t channel;  // its place, if this region owns it
    bool crosses = false;
    std::uint32_t posted = 0;
    std::uint32_t awaited = 0;
  };

  struct Ended {
    StepTime start{};
    StepTime end = never<Picoseconds>;  // until it is known
    std::uint32_t waiters_left = 0;
  };

  /// The state of one of this region's branches.
  struct alignas(64) Desk {
    RegionId owner;
    std::uint32_t channel;  // its place there
    std::uint32_t posters;
    std::uint32_t waiters;
    std::uint32_t first_waiter;   // in `waiters_`
    std::uint32_t first_use = 0;  // that not all have waited for,
    Fifo<Ended> ended;            // and those from it on
    Arrivals arrivals;
  };

  struct alignas(64) State {
    ActorId id;
    bool traced;
    std::span<const Instruction> script;
    double speed = 1;
    StepTime clock{};
    Seconds straggling{};
    std::uint32_t next = 0;            // instruction
    std::optional<Seconds> work_left;  // of a compute instruction that an epoch's end cut short
    bool has_posted = false;           // the call that it is in
    bool done = false;
    boost::container::small_vector<Slot, 6> slots;  // a training step's actors have six
  };

  StepTime next_crossing_post(const State& state, StepTime now, StepTime limit) const;
  void run(StepContext& context, State& state);
  void post(StepContext& context, State& state, const Instruction& instruction);
  /// These two are false if the instruction cannot be completed yet.
  bool wait(State& state, const Instruction& instruction);
  bool compute(State& state, const Instruction& instruction);
  Seconds draw_work(State& state, const Instruction& instruction) const;
  static void note_end(Desk& desk, std::uint32_t use, StepTime start, StepTime end);
  void spend(State& state, const Instruction& instruction, StepTime until);

  const Layout& layout_;
  ChannelOwner& owner_;
  bool ignores_stragglers_;
  StepTime horizon_{};
  StepTime next_crossing_{};  // a bound on all actors' next posts across regions,
  StepTime look_again_{};     // and when to find a better one
  std::priority_queue<StepTime, std::vector<StepTime>, std::greater<>> posts_under_way_;  // when they arrive
  std::vector<State> states_;
  std::vector<Desk> desks_;
  std::vector<std::uint32_t> waiters_;  // places in `states_`, by desk
  std::vector<Seconds> accounts_;
  std::vector<Exposure> exposures_;
  std::vector<Finish> finishes_;
  std::vector<Mark> marks_;
};

}  // namespace lightcone
