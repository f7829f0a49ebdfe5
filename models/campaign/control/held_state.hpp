// Tracks which copies of the job's state a worker holds, and so how much work a fault costs it. A round is one exchange
// of updates among the workers. A fragment is the piece of the model that one round exchanges.
#pragma once

#include <map>

#include "campaign/control/checkpoint_store.hpp"
#include "scale_across/sync_method.hpp"

namespace lightcone {

/// The copies of the weights and the optimizers' state that one worker holds.
///
/// This is the one rule for all sync methods, checkpoint tiers and recovery policies:
///
/// 1. A copy is in the memory of a worker whose processes run, or in a checkpoint that has survived. Only the state at
///    the start of the run is always there.
/// 2. A copy is spoilt if it includes a step on a corrupt part, or a round to which such a step was given.
/// 3. The job has the rounds of the newest copy that any worker holds, and loses all later ones.
/// 4. A worker resumes from its own newest copy. It fetches each fragment that a round has changed since from a worker
///    that holds the latest round, and that fragment has only the work that it last gave to a round. A worker that
///    has no copy of its own fetches the optimizer's state too.
///
/// A synchronous job is one worker that has no rounds.
class HeldState {
 public:
  using Copy = CheckpointStore::Copy;

  HeldState(const CheckpointPolicy& checkpoints, const SyncMethod& sync)
      : sync_(sync), fragments_(sync.schedule().fragments), store_(checkpoints) {}

  const CheckpointPolicy& policy() const { return store_.policy(); }
  /// Only this share of the worker's GPUs writes and loads checkpoints from now on.
  void set_share(double share) { store_.set_share(share); }

  /// Returns the number of rounds that the job has, whether or not this worker holds their results.
  std::uint64_t rounds() const { return forgotten_ + rounds_.size() - 1; }
  /// Returns the step up to which it last gave its work to a round.
  double last_given() const { return rounds_.back().given; }

  /// Returns the copy in its memory, or else its best checkpoint. The steps of the copy in memory are up to date only
  /// after `set_aside`.
  Copy newest() const { return memory_ ? Copy{*memory_, {}} : store_.newest(); }
  /// Returns true if it can resume with no peer's help, and so can also serve its peers.
  bool is_current() const { return newest().version.rounds == rounds(); }
  /// Returns the whole steps from which it would resume now. They are a mean over the fragments.
  double restorable_steps() const;
  /// Returns true if its own copy has some fragment that no round has changed since.
  bool own_copy_is_of_use() const { return rounds() - newest().version.rounds < fragments_; }
  /// Returns the time to load as much of its own copy as is still of use.
  Seconds load_time() const;
  /// Returns the steps that no fault can undo any more.
  double safe_steps() const;

  /// Begins to write checkpoints, of which the last has just ended its pause.
  void checkpoint(const CheckpointSeries& series);
  /// Writes a checkpoint to every tier, and returns how long that takes.
  Seconds save(CampaignTime now, double steps) { return store_.write_everywhere(now, {steps, rounds()}); }

  /// Records a round that has shared this worker's work up to `steps`.
  void give(double steps) {
    rounds_.push_back({steps, steps, rounds_.back().mean + ((steps - work_in_next_fragment()) / fragments_)});
    memory_.value().rounds = rounds();
  }
  /// Records a round that has ended without its work. Its memory has the result only if it was `listening`.
  void miss(bool listening);
  /// Forgets all rounds after these, because no worker holds them any more.
  void keep_rounds(std::uint64_t rounds);

  /// Records that it stops training at `steps`, but keeps its state in memory.
  void set_aside(double steps) { memory_.value().steps = steps; }
  void lose_memory() { memory_.reset(); }
  void lose_checkpoints(CampaignTime now, const Loss& loss) { store_.suffer(now, loss); }
  /// Records that it has loaded or fetched its state, and trains on from `steps`.
  void resume(double steps);

  /// Marks its own work beyond `steps` as spoilt by the corruption `id`. Without `steps`, it removes that mark.
  void taint(std::uint32_t id, std::optional<double> steps);
  /// Returns the corruptions that have spoilt its work up to `steps`, and would spread if a round took that work.
  std::vector<std::uint32_t> taints_in(double steps) const;
  /// Returns true if it runs on a corrupting part that has not spoilt any round yet.
  bool may_spread_taint() const;
  /// Marks the round that is about to end as spoilt, and all later ones too.
  void taint_rounds(std::uint32_t id);
  /// Returns true if the corruption has spoilt its first `steps` steps, or any round.
  bool is_spoilt(std::uint32_t id, double steps) const;
  /// Discards the checkpoints that a detected corruption has spoilt. Returns true if the worker must stop too.
  bool purge(CampaignTime now, std::uint32_t id, double steps);

 private:
  /// The job's state after some round, in this worker's steps.
  struct Round {
    /// The steps that it gave to the latest round that it took part in.
    double given = 0;
    /// The steps that this round's fragment includes.
    double fragment = 0;
    /// The mean of those steps over all fragments.
    double mean = 0;
  };

  const Round& round(std::uint64_t number) const { return rounds_[number - forgotten_]; }
  /// Returns the steps that the next round's fragment includes so far. Rounds take the fragments in turn.
  double work_in_next_fragment() const {
    const std::uint64_t next = rounds() + 1;
    return next > last_fetch_ + fragments_ ? round(next - fragments_).fragment : round(last_fetch_).mean;
  }
  void forget_old_rounds();
  StateVersion clean_of_all() const;
  StateVersion clean_until(std::uint32_t id) const;

  const SyncMethod& sync_;
  std::uint32_t fragments_;
  CheckpointStore store_;
  std::optional<StateVersion> memory_ = StateVersion{};
  /// Round 0 stands for the start of the run. The list leaves out the first `forgotten_` rounds.
  std::vector<Round> rounds_{1};
  std::uint64_t forgotten_ = 0;
  /// Old rounds are next looked for when the list has this length.
  std::size_t forgets_at_ = 0;
  /// The round at which it last fetched its state. Its steps then became the mean over its fragments, so all fragments
  /// count as having those steps.
  std::uint64_t last_fetch_ = 0;
  /// For each corruption, the latest version that it has left clean.
  std::map<std::uint32_t, StateVersion> taints_;
};

}  // namespace lightcone
