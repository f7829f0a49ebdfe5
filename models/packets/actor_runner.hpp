// The actors' side of the packet model: it runs the scripts of all actors, and queues their posts for the
// ChannelRunner.

#pragma once

#include <deque>

#include "program/actor_timer.hpp"

namespace lightcone::packet {

/// An actor runs ahead of the engine's clock until it must wait or the epoch ends.
class ActorRunner {
 public:
  struct Post {
    ChannelId channel;
    std::uint32_t use;
    std::uint32_t operation;
    std::uint8_t account;
    StepTime at;
  };

  ActorRunner(const Program& program, const NetworkOptions& options);

  /// Gives the actors the speeds that their GPUs have until `end`, and runs each as far as it can go.
  void begin_epoch(const Router& router, StepTime end);
  /// Notes that an operation has ended, and runs its waiters on. A channel's uses must end in order.
  void end_use(ChannelId channel, const Use& use);

  /// Returns the posts that have not been handled yet. The caller removes those that it handles.
  std::deque<Post>& posts() { return posts_; }
  /// Returns true if all actors but the background have finished.
  bool is_done() const { return done_ == foreground_; }
  /// Returns the latest finish so far, of the actors that are not background.
  StepTime end() const { return end_; }

  /// Gives every rank the outcome, which only the root has computed. All ranks must call it together.
  Outcome outcome(const Team& team) const;

 private:
  struct ActorState : TimedActor {
    std::vector<SlotCursor> slots;
  };

  void run(ActorId id);

  const Program& program_;
  const NetworkOptions& options_;
  ActorTimer timer_;
  IdVector<ActorId, ActorState> actors_;
  /// This many actors come before the background.
  std::uint32_t foreground_;
  std::uint32_t done_ = 0;
  StepTime end_{};
  std::deque<Post> posts_;
  /// These are each channel's uses that have ended.
  IdVector<ChannelId, std::vector<Use>> uses_;
};

}  // namespace lightcone::packet
