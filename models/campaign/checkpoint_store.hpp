#pragma once

#include <deque>

#include "campaign/checkpoint_policy.hpp"
#include "reliability/campaign_time.hpp"

namespace lightcone {

/// One worker's checkpoints, each known by its number of steps. A tier that survives all faults keeps every one, and
/// the others their latest.
class CheckpointStore {
 public:
  struct Copy {
    double steps = 0;
    Seconds load{};
  };

  explicit CheckpointStore(const CheckpointPolicy& policy) : policy_(policy), tiers_(policy.tiers.size()) {}

  /// The pause of a checkpoint has just ended.
  void write(CampaignTime now, double steps);

  /// Begins a checkpoint for every tier, with its pause. Returns how long it takes until all have it.
  Seconds write_everywhere(CampaignTime now, double steps);

  /// A fault ends all writing, and empties the tiers that do not survive it.
  void suffer(CampaignTime now, Damage damage);

  void discard_after(double steps);

  /// The latest, from the tier that loads it soonest.
  Copy newest() const;

  /// The latest up to `steps` that no fault can destroy.
  double safest(double steps) const;

 private:
  struct Writing {
    double steps;
    CampaignTime usable;
  };

  struct Tier {
    std::deque<Writing> writing;
    std::vector<double> held;  // ascending
  };

  void finish_writing(CampaignTime now);

  const CheckpointPolicy& policy_;
  std::vector<Tier> tiers_;
  std::uint64_t written_ = 0;
};

}  // namespace lightcone
