#include "campaign/roster.hpp"

#include <algorithm>

#include "reliability/spares.hpp"

namespace lightcone {

Roster::Roster(const Rules& rules, const Job& job, ClusterState& state, std::uint32_t first_site,
               std::uint32_t end_site)
    : rules_(rules),
      job_(job),
      state_(state),
      first_site_(first_site),
      end_site_(end_site),
      replicas_(1.0 * job.replicas.count() * (end_site - first_site)) {
  if (const auto warm = rules.recovery.warm_spares)
    warm_spares_.resize(end_site - first_site, {*warm, rules.recovery.cold_start});
}

bool Roster::staff(CampaignTime now, Caution caution) {
  const bool elastic = rules_.recovery.elastic;
  for (std::uint32_t site = first_site_; site < end_site_; ++site) {
    if (state_.has_job_fault(site)) return false;
    const Staffing staffing = state_.plan_staffing(site, caution, elastic);
    if (!staffing.complete && !elastic) return false;
    ready_ = std::max(ready_, apply(site, staffing.moves, now));
  }
  ready_ = std::max(ready_, now);
  if (!elastic) return true;
  away_.clear();
  drop_unfit(never<Nanoseconds>);
  return share() > 0;
}

bool Roster::drop_unfit(CampaignTime known, std::optional<NodeId> evicted) {
  const std::size_t before = away_.size();
  for (std::uint32_t site = first_site_; site < end_site_; ++site) {
    for (const auto& [host, ailment] : state_.ailments(site)) {
      const std::optional<std::uint32_t> home = state_.job_node_on(host);
      if (!home || (ailment == Ailment::slow && host != evicted)) continue;
      for (const std::uint32_t replica : job_.replicas.on_node[*home]) {
        // One that is restarting begins again, and one that waits for nodes goes on waiting.
        const auto [entry, is_new] = away_.try_emplace({site, replica}, Absence{known});
        if (entry->second.back < never<Nanoseconds>) entry->second = {known};
      }
    }
  }
  note_idle_homes();
  return away_.size() > before;
}

void Roster::restaff(CampaignTime now) {
  std::map<std::uint32_t, Ailments> unfit;  // by site
  for (auto& [replica, absence] : away_) {
    if (absence.known <= now) absence.known = never<Nanoseconds>;
    if (std::min(absence.known, absence.back) < never<Nanoseconds>) continue;
    const std::uint32_t site = replica.first;
    if (!unfit.contains(site)) unfit[site] = state_.ailments(site);
    const Router router = state_.router();
    const Staffing staffing =
        staff_homes(router.fabric, router.placement, homes_of(replica), job_.nodes_per_site, unfit[site]);
    if (!staffing.complete) continue;
    const Seconds restart =
        rules_.recovery.restart_time(1.0 * job_.gpus / router.fabric.cluster().sites / job_.replicas.count());
    absence.back = after(apply(site, staffing.moves, now), restart);
    note_idle_homes();
  }
}

CampaignTime Roster::next_known() const {
  CampaignTime next = never<Nanoseconds>;
  for (const auto& [replica, absence] : away_) next = std::min(next, absence.known);
  return next;
}

CampaignTime Roster::next_return() const {
  CampaignTime next = never<Nanoseconds>;
  for (const auto& [replica, absence] : away_) next = std::min(next, absence.back);
  return next;
}

void Roster::take_back(CampaignTime now) {
  std::erase_if(away_, [&](const auto& entry) { return entry.second.back <= now; });
  note_idle_homes();
}

std::vector<NodeId> Roster::homes_of(Replica replica) const {
  const IdRange<NodeId> nodes = state_.router().fabric.cluster().nodes_of(replica.first);
  std::vector<NodeId> homes;
  for (const std::uint32_t node : job_.replicas.nodes[replica.second]) homes.push_back(nodes[node]);
  return homes;
}

/// Returns when the last of the spares among them is warm.
CampaignTime Roster::apply(std::uint32_t site, std::span<const Placement::Move> moves, CampaignTime now) {
  CampaignTime ready = now;
  for (const Placement::Move& move : moves) {
    const Placement& placement = state_.router().placement;
    const bool takes_spare = move.host != placement.usual_host_of(move.home) && !state_.job_node_on(move.host);
    if (takes_spare && !warm_spares_.empty()) ready = std::max(ready, warm_spares_[site - first_site_].take(now));
  }
  state_.move(site, moves);
  return ready;
}

/// A home is idle if all replicas on it are away.
void Roster::note_idle_homes() {
  for (std::uint32_t site = first_site_; site < end_site_; ++site) {
    const IdRange<NodeId> nodes = state_.router().fabric.cluster().nodes_of(site);
    const auto is_away = [&](std::uint32_t replica) { return away_.contains({site, replica}); };
    std::set<NodeId> idle;
    for (const auto& [replica, absence] : away_) {
      for (const std::uint32_t node : job_.replicas.nodes[replica.second]) {
        if (replica.first == site && std::ranges::all_of(job_.replicas.on_node[node], is_away))
          idle.insert(nodes[node]);
      }
    }
    state_.set_idle(site, std::move(idle));
  }
}

}  // namespace lightcone
