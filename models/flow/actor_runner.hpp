// The actors' side of the flow model: it runs the scripts of one region's actors, sends their posts to the owners of
// the channels, and wakes them when operations end.

#pragma once

#include <boost/container/small_vector.hpp>
#include <optional>
#include <queue>
#include <vector>

#include "flow/channel_owner.hpp"
#include "program/actor_timer.hpp"

namespace lightcone {

/// An actor runs ahead of the engine's clock until it must wait or the epoch ends. So compute costs no events, and the
/// owner of a channel learns of most posts before their time has come.
class ActorRunner {
 public:
  /// When an actor's script ended, and how much stragglers added to its compute.
  struct Finish {
    ActorId actor;
    StepTime at;
    Seconds straggling;
  };

  ActorRunner(const Decomposition& decomposition, RegionId region, ChannelOwner& owner, const NetworkOptions& options);

  /// Gives the actors the speeds that their GPUs have in this epoch, and runs each as far as it can go.
  void begin_epoch(StepContext& context, const Epoch& epoch, const Router& router);
  /// Notes that an operation has ended, and runs on the actors that wait on its channel.
  void wake(StepContext& context, const message::Finished& finished);
  /// Does the same for each end that this region's own channels have found, until they find no more.
  void wake_for_own_channels(StepContext& context) {
    while (const std::optional<ChannelOwner::Ended> ended = owner_.take_ended()) wake(context, *ended);
  }

  /// Prefetches the memory that waking reads for this region's own channel at `index`, `depth` pointers away from it.
  void anticipate(std::uint32_t index, int depth) const;

  /// Returns a time before which no post of these actors, whether sent already or still to come, causes an event
  /// between regions. All events before `now` must have been handled.
  StepTime quiet_until(StepTime now, Picoseconds lookahead);

  /// Returns an entry for each actor of the foreground that is done.
  const std::vector<Finish>& finishes() const { return finishes_; }

  const ActorTimer& timer() const { return timer_; }

 private:
  /// One of an actor's channels.
  struct Slot : SlotCursor {
    /// This is an index into `channels_`.
    std::uint32_t channel = 0;
    /// True if the actor alone posts and waits there, as in tensor parallelism.
    bool is_private = false;
    /// True if the channel crosses regions in this epoch.
    bool crosses = false;
  };

  /// A use that is kept until all this region's waiters have taken it. Its end is never until it is known.
  struct EndedUse {
    OperationTimes times{{}, never<Picoseconds>};
    std::uint32_t waiters_left = 0;
  };

  /// What this region's waiters know of a channel.
  struct alignas(64) ChannelState {
    std::uint32_t waiters = 0;
    /// The first waiter is this index of `actors_`, and the others start at `second_waiter` in `further_waiters_`.
    std::uint32_t first_waiter = 0;
    std::uint32_t second_waiter = 0;
    /// This is the first use that some waiter has yet to take, and the first in `ended`.
    std::uint32_t first_use = 0;
    Fifo<EndedUse> ended;
  };

  /// A channel of another region. Posts are gathered here, so that its owner gets one message for all of them.
  struct ForeignChannel {
    RegionId owner;
    std::uint32_t index_at_owner;
    std::uint32_t posters;
    Arrivals arrivals;
  };

  struct alignas(64) ActorState : TimedActor {
    /// The actors of a training step have six slots, which need no allocation.
    boost::container::small_vector<Slot, 6> slots;
  };

  std::uint32_t index_of(ChannelId channel) const;
  void list_waiters();
  StepTime next_crossing_post(const ActorState& actor, StepTime now) const;
  void wake(StepContext& context, const ChannelOwner::Ended& ended);
  void run(StepContext& context, ActorState& actor);
  void post(StepContext& context, const Slot& slot, std::uint32_t use, std::uint32_t operation, StepTime at);
  void post_away(StepContext& context, ForeignChannel& channel, const message::Post& post);
  static std::optional<OperationTimes> take_ended(ChannelState& channel, std::uint32_t use);
  static void note_end(ChannelState& channel, std::uint32_t use, OperationTimes times);

  const Decomposition& decomposition_;
  RegionId region_;
  ChannelOwner& owner_;
  ActorTimer timer_;
  /// No actor posts on a channel that crosses regions before this time.
  StepTime next_crossing_{};
  /// This holds such a time for each actor, as of its last scan.
  std::vector<StepTime> bounds_;
  /// The scripts are scanned again at this time, for a later `next_crossing_`.
  StepTime next_scan_{};
  /// Posts that were sent to other regions arrive at these times.
  std::priority_queue<StepTime, std::vector<StepTime>, std::greater<>> posts_under_way_;
  std::vector<ActorState> actors_;
  /// This region owns the first `owned_` channels, which have the same indexes as in its ChannelOwner. The `foreign_`
  /// ones follow.
  std::vector<ChannelState> channels_;
  std::uint32_t owned_;
  std::vector<ForeignChannel> foreign_;
  /// These are indexes into `actors_`, listed channel by channel.
  std::vector<std::uint32_t> further_waiters_;
  std::vector<Finish> finishes_;
};

}  // namespace lightcone
