#pragma once

#include <map>

#include "campaign/cluster_state.hpp"
#include "campaign/rules.hpp"

namespace lightcone {

/// Finds nodes for one worker's sites, and under elastic recovery knows which of its replicas are away.
class Roster {
 public:
  Roster(const Rules& rules, const Job& job, ClusterState& state, std::uint32_t first_site, std::uint32_t end_site);

  /// For a restart: moves work off the nodes that are unfit. False if the job cannot start yet. An elastic job starts
  /// without the replicas that find no nodes.
  bool staff(CampaignTime now, Caution caution);

  /// When the spares that it has taken are warm.
  CampaignTime ready() const { return ready_; }

  /// Of the replicas, those that are there.
  double share() const { return away_.empty() ? 1 : 1 - (static_cast<double>(away_.size()) / replicas_); }

  /// Sends away the replicas that have a node which is down or cut off; that is `known` at some time. True if any of
  /// them was there. A slow node counts only if it is being `evicted`.
  bool drop_unfit(CampaignTime known, std::optional<NodeId> evicted = std::nullopt);

  /// Finds nodes for the replicas that are known to lack some, and restarts them.
  void restaff(CampaignTime now);

  /// When `restaff` next has new work, and when the next replica has restarted.
  CampaignTime next_known() const;
  CampaignTime next_return() const;

  /// Takes back the replicas that have restarted.
  void take_back(CampaignTime now);

 private:
  using Replica = std::pair<std::uint32_t, std::uint32_t>;  // site, and number in it

  struct Absence {
    CampaignTime known;  // never once it has been acted on
    CampaignTime back = never<Nanoseconds>;
  };

  std::vector<NodeId> homes_of(Replica replica) const;
  CampaignTime apply(std::uint32_t site, std::span<const Placement::Move> moves, CampaignTime now);
  void note_idle_homes();

  const Rules& rules_;
  const Job& job_;
  ClusterState& state_;
  std::uint32_t first_site_;
  std::uint32_t end_site_;
  double replicas_;
  std::vector<Reserve> warm_spares_;  // by site from the first; none if all are warm
  CampaignTime ready_{};
  std::map<Replica, Absence> away_;
};

}  // namespace lightcone
