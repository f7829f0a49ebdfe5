#include "campaign/roster.hpp"

#include <algorithm>

namespace lightcone {

Roster::Roster(const RecoveryPolicy& recovery, const Crew& crew, LiveGroup& group)
    : recovery_(recovery),
      crew_(crew),
      group_(group),
      state_(group.state()),
      replicas_(group.job().replicas),
      site_(group.fabric().cluster().site_of_worker(crew.number)),
      homes_(state_.homes_of(crew.number)) {}

bool Roster::staff(CampaignTime now, Caution caution) {
  if (state_.has_job_fault(site_)) return false;
  const Staffing staffing = state_.plan_staffing(crew_.number, caution, recovery_.elastic);
  if (!staffing.complete && !recovery_.elastic) return false;
  ready_ = std::max(ready_, apply(staffing.moves, now));
  if (!recovery_.elastic) return true;
  away_.clear();
  drop_unfit(never<Nanoseconds>);
  return true;
}

bool Roster::drop_unfit(CampaignTime known, std::optional<NodeId> evicted) {
  const std::size_t before = away_.size();
  for (const auto& [host, ailment] : state_.ailments(site_)) {
    const std::optional<NodeId> home = state_.job_node_on(host);
    if (!home || !homes_.contains(*home) || (ailment == Ailment::slow && host != evicted)) continue;
    for (const std::uint32_t replica : replicas_.on_node[*home - homes_.first]) {
      // One that is restarting begins again, and one that waits for nodes goes on waiting.
      const auto [entry, is_new] = away_.try_emplace(replica, Absence{known});
      if (entry->second.back < never<Nanoseconds>) entry->second = {known};
    }
  }
  note_idle_homes();
  return away_.size() > before;
}

void Roster::restaff(CampaignTime now) {
  std::optional<Ailments> unfit;
  for (auto& [replica, absence] : away_) {
    if (absence.known <= now) absence.known = never<Nanoseconds>;
    if (std::min(absence.known, absence.back) < never<Nanoseconds>) continue;
    if (!unfit) unfit = state_.ailments(site_);
    const Staffing staffing =
        staff_homes(group_.fabric(), state_.router().placement, homes_of(replica), group_.job().nodes_per_site, *unfit);
    if (!staffing.complete) continue;
    absence.back = after(apply(staffing.moves, now), recovery_.restart_time(crew_.gpus / replicas_.count()));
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

std::vector<NodeId> Roster::homes_of(std::uint32_t replica) const {
  std::vector<NodeId> homes;
  for (const std::uint32_t node : replicas_.nodes[replica]) homes.push_back(homes_[node]);
  return homes;
}

/// Returns when the last of the spares among them is warm.
CampaignTime Roster::apply(std::span<const Placement::Move> moves, CampaignTime now) {
  CampaignTime ready = now;
  for (const Placement::Move& move : moves) {
    const bool takes_spare =
        move.host != state_.router().placement.usual_host_of(move.home) && !state_.job_node_on(move.host);
    if (takes_spare) ready = std::max(ready, group_.take_spare(site_, now));
  }
  state_.move(site_, moves);
  return ready;
}

/// A home is idle if all replicas on it are away.
void Roster::note_idle_homes() {
  const auto is_away = [&](std::uint32_t replica) { return away_.contains(replica); };
  std::set<NodeId> idle;
  for (const auto& [replica, absence] : away_) {
    for (const std::uint32_t node : replicas_.nodes[replica]) {
      if (std::ranges::all_of(replicas_.on_node[node], is_away)) idle.insert(homes_[node]);
    }
  }
  state_.set_idle(crew_.number, std::move(idle));
}

}  // namespace lightcone
