// Tracks which checkpoints of one worker each tier holds, and which of them a fault destroys.
#pragma once

#include <deque>
#include <limits>

#include "campaign/control/checkpoint_policy.hpp"
#include "reliability/campaign_time.hpp"

namespace lightcone {

/// Says how far a copy of the weights and the optimizer's state has been trained.
struct StateVersion {
  /// The steps of the worker that holds the copy.
  double steps = 0;
  /// The copy includes the results of this many rounds, each of which is one exchange of updates among the workers.
  std::uint64_t rounds = 0;

  bool is_within(StateVersion limit) const { return steps <= limit.steps && rounds <= limit.rounds; }
};
inline constexpr StateVersion any_version{std::numeric_limits<double>::infinity(),
                                          std::numeric_limits<std::uint64_t>::max()};

/// What a fault takes from a worker.
struct Loss {
  /// One of the `count` nodes that the worker has in a site. Each keeps the peer copy of the one before it.
  struct Node {
    std::uint32_t site;
    std::uint32_t index;
    std::uint32_t count;

    bool backs_up(const Node& other) const { return site == other.site && index == (other.index + 1) % count; }
  };

  Damage damage = Damage::software;
  /// The node that has died, if it was a single one.
  std::optional<Node> node;
};

/// Some checkpoints that follow each other at even distances, with no round between them.
struct CheckpointSeries {
  /// The pause of the last one ends at this time, and it holds these steps.
  CampaignTime end;
  double steps;
  std::uint64_t count = 1;
  /// Each comes this long, and this many steps, after the one before.
  Seconds cycle{};
  double spacing = 0;
};

/// One worker's checkpoints. A tier that survives all faults keeps every one, and the others keep their latest.
class CheckpointStore {
 public:
  struct Copy {
    StateVersion version;
    Seconds load{};
  };

  explicit CheckpointStore(const CheckpointPolicy& policy)
      : usual_(policy), policy_(policy), tiers_(policy.tiers.size()) {}

  /// Returns the policy with the times of the worker's present size.
  const CheckpointPolicy& policy() const { return policy_; }
  /// Only this share of the worker's GPUs writes and loads from now on.
  void set_share(double share) { policy_ = usual_.for_share(share); }

  /// Writes each of some checkpoints to the tiers whose turn it is. Of those that are usable by the last, a tier need
  /// keep only the latest, since nothing has happened in between.
  void write(const CheckpointSeries& series, std::uint64_t rounds);

  /// Begins a checkpoint for every tier, with its pause. Returns how long it takes until all have it.
  Seconds write_everywhere(CampaignTime now, StateVersion version);

  /// A fault ends all writing, and empties the tiers that do not survive it. A tier that survives single nodes is
  /// emptied too if a node and the one that backs it up have both died.
  void suffer(CampaignTime now, const Loss& loss);

  /// Records that the worker trains again from `steps`. Any later checkpoint now counts as only that many steps, and
  /// the nodes that have died are forgotten.
  void resume(double steps);

  void discard_beyond(StateVersion limit);

  /// Returns the latest checkpoint, from the tier that loads it soonest. With none, it returns the state at the start
  /// of the run.
  Copy newest() const;

  /// Returns the latest checkpoint within `limit` that no fault can destroy.
  StateVersion safest(StateVersion limit) const;

 private:
  struct Writing {
    StateVersion version;
    CampaignTime usable;
  };

  struct Tier {
    std::deque<Writing> writing;
    /// The usable checkpoints, which ascend in both steps and rounds.
    std::vector<StateVersion> held;
    /// The nodes that have died since the tier last had two copies of everything.
    std::vector<Loss::Node> dead;

    /// Returns true if this node's death has taken the last copy of some node's piece of the checkpoint.
    bool lose(const Loss::Node& node);
  };

  void write_to(std::size_t index, const CheckpointSeries& series, std::uint64_t rounds);
  void finish_writing(std::size_t index, CampaignTime now);
  void finish_writing(CampaignTime now);

  const CheckpointPolicy& usual_;
  CheckpointPolicy policy_;
  std::vector<Tier> tiers_;
  std::uint64_t written_ = 0;
};

}  // namespace lightcone
