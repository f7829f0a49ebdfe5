#include "campaign/job_control.hpp"

#include <algorithm>

namespace lightcone {
namespace {

using State = Worker::State;

}  // namespace

JobControl::JobControl(const std::vector<WorkerPlan>& workers, std::deque<LiveGroup>& groups, const SyncPlan& sync,
                       Ledger& ledger)
    : groups_(groups), ledger_(ledger), hits_(sync.spec().graph.sites), rounds_(sync) {
  for (const WorkerPlan& plan : workers) {
    const Seconds each_step = plan.rules.sync.is_synchronous() ? sync.exposed(plan.rules.healthy_step) : Seconds{};
    units_.push_back({plan, Worker(plan.rules, {ledger, plan}, each_step)});
    Unit& unit = units_.back();
    unit.rosters.reserve(plan.crews.size());
    for (const Crew& crew : plan.crews)
      hits_[crew.site].push_back({unit, unit.rosters.emplace_back(plan.rules.recovery, crew, groups[crew.group])});
    rounds_.add(unit.worker);
  }
}

void JobControl::advance_to(CampaignTime time) {
  while (!finished_) {
    Unit& unit = *std::ranges::min_element(units_, {}, [&](const Unit& each) { return next_of(each); });
    const CampaignTime own = std::max(next_of(unit), now_);
    const CampaignTime next = std::min(own, rounds_.deadline());
    set_clock(std::min(next, time));
    if (next > time) return;
    if (next == own) {
      act(unit);
    } else if (rounds_.expire()) {
      end_round();
    }
  }
}

void JobControl::fail(const Fault& fault) {
  groups_[fault.group].state().impair(fault.impairment);
  for (const Hit& hit : hits_of(fault)) meet(hit, fault);
}

void JobControl::repair(const Fault& fault) {
  groups_[fault.group].state().repair(fault.impairment);
  for (const auto& [unit, roster] : hits_of(fault)) {
    if (roster.crew().group == fault.group)
      std::erase_if(unit.unrouted, [&](const auto& entry) { return entry.second == fault.impairment; });
    if (unit.worker.is_placed()) {
      unit.restaff(now_);
      update_pace(unit, {});
    }
    if (unit.worker.state() == State::awaiting_nodes) try_restart(unit);
  }
  try_evictions();
}

void JobControl::taint(std::uint32_t id, const Fault& fault) {
  corrupting_.emplace(id, fault);
  update_taints();
}

void JobControl::reveal(std::uint32_t id, const Fault& fault) {
  corrupting_.erase(id);
  for (const Unit* owner = &owner_of(fault).unit; Unit & unit : units_) {
    if (unit.worker.purge(now_, id, &unit == owner))
      stop(unit, Damage::software, unit.recovery().detect, fault.culprit());
  }
  fail(fault);
}

void JobControl::evict(const Fault& fault) {
  groups_[fault.group].state().shun(node_of(fault), true);
  evictions_.push_back(fault);
  try_evictions();
}

void JobControl::pardon(const Fault& fault) {
  groups_[fault.group].state().shun(node_of(fault), false);
  std::erase_if(evictions_, [&](const Fault& other) {
    return other.group == fault.group && other.impairment.part == fault.impairment.part;
  });
}

void JobControl::change_long_haul(const Outage& outage, bool begins, Culprit culprit) {
  Unit& first = units_.front();
  const bool synchronous = first.plan.rules.sync.is_synchronous();
  const bool sudden = begins && !(outage.script && outage.script->planned);
  const Seconds reroute = sudden && rounds_.cuts_traffic(outage) ? groups_.front().reroute() : Seconds{};
  if (synchronous) rounds_.count_steps(first.worker.steps_at(now_));
  rounds_.change_long_haul(now_, outage, begins, reroute, culprit);
  if (synchronous && first.worker.is_placed()) {
    if (reroute > Seconds{}) first.unrouted.emplace_back(after(now_, reroute), std::nullopt);
    update_pace(first, culprit);
  }
  for (Unit& unit : units_) {
    if (unit.worker.is_fetching()) unit.worker.set_fetch_time(now_, rounds_.fetch_time(unit.worker), culprit);
    if (unit.worker.state() == State::awaiting_nodes) try_restart(unit);
  }
}

ReplicaResult JobControl::close() {
  for (Unit& unit : units_) unit.worker.close(now_);
  ReplicaResult result = ledger_.close(now_);
  result.steps = mean_steps();
  const Rules& rules = units_.front().plan.rules;
  if (rules.sync.is_synchronous()) rounds_.keep_steps(result.steps);
  result.long_haul = rounds_.traffic(result.duration);
  result.finished = finished_ || !rules.target_steps;
  return result;
}

std::span<const JobControl::Hit> JobControl::hits_of(const Fault& fault) const {
  const LiveGroup& group = groups_[fault.group];
  return hits_[group.first_site() + site_of(group.fabric(), fault.impairment.part)];
}

bool JobControl::uses(const Hit& hit, const Fault& fault) const {
  if (fault.impairment.part.kind != PartKind::job)
    return hit.roster.group().state().job_uses(fault.impairment.part, hit.roster.crew().number);
  return !fault.lot || &hit == &hits_of(fault)[*fault.lot % hits_of(fault).size()];
}

/// The first of the part's site that runs on it, or else the first.
const JobControl::Hit& JobControl::owner_of(const Fault& fault) const {
  const std::span<const Hit> hits = hits_of(fault);
  const auto found = std::ranges::find_if(hits, [&](const Hit& hit) { return uses(hit, fault); });
  return found == hits.end() ? hits.front() : *found;
}

NodeId JobControl::node_of(const Fault& fault) const {
  const Part part = fault.impairment.part;
  return part.kind == PartKind::gpu ? groups_[fault.group].fabric().cluster().node_of({part.index})
                                    : NodeId{part.index};
}

/// A replica comes back only while the others train, and so never in the middle of a sync.
CampaignTime JobControl::next_of(const Unit& unit) const {
  CampaignTime next = std::min(unit.worker.deadline(), unit.worker.timeout());
  if (!unit.unrouted.empty()) next = std::min(next, unit.unrouted.front().first);
  if (!unit.recovery().elastic || !unit.worker.is_placed()) return next;
  next = std::min(next, unit.first(&Roster::next_known));
  return unit.worker.state() == State::training ? std::min(next, unit.first(&Roster::next_return)) : next;
}

/// Does the first of what has become due.
void JobControl::act(Unit& unit) {
  if (unit.worker.deadline() <= now_) {
    expire(unit);
  } else if (!unit.unrouted.empty() && unit.unrouted.front().first <= now_) {
    unit.unrouted.pop_front();
    update_pace(unit, unit.stalled_by);
  } else if (unit.worker.timeout() <= now_) {
    const Blame blame = unit.worker.blame();
    if (!shrink(unit, unit.recovery().detect, blame)) stop(unit, Damage::software, unit.recovery().detect, blame);
  } else if (unit.first(&Roster::next_known) <= now_) {
    unit.restaff(now_);
    update_pace(unit, unit.worker.blame());
  } else {
    for (Roster& roster : unit.rosters) roster.take_back(now_);
    unit.worker.set_share(now_, unit.share(), {});
    unit.worker.reconfigure(now_);
    update_taints();
    update_pace(unit, unit.worker.blame());
  }
}

void JobControl::set_clock(CampaignTime time) {
  std::uint32_t nodes = 0;
  std::uint32_t links = 0;
  for (LiveGroup& group : groups_) {
    nodes += group.state().nodes_down();
    links += group.state().links_down();
  }
  ledger_.note_health(now_, time, nodes, links);
  now_ = time;
}

void JobControl::expire(Unit& unit) {
  const Blame blame = unit.worker.blame();
  if (unit.worker.state() == State::restarting && blame) {
    const Crew& crew = unit.plan.crews.front();
    ledger_.log(now_, Incident::Kind::restart, blame->cause, crew.group,
                {PartKind::job, crew.site - groups_[crew.group].first_site()});
  }
  unit.worker.expire();
  if (unit.worker.state() == State::awaiting_nodes) try_restart(unit);
  rounds_.review(now_, blame);
  finished_ = std::ranges::all_of(units_, [](const Unit& each) { return each.worker.state() == State::done; });
}

/// The workers that were cut off from a round have fallen behind, and must rejoin.
void JobControl::end_round() {
  for (Unit& unit : units_) {
    if (const Blame cut = rounds_.cut_off(unit.worker); cut && !unit.worker.is_recovering()) {
      interrupt(unit);
      unit.worker.strand(now_, cut);
    }
    if (unit.worker.state() == State::awaiting_nodes && unit.worker.lacks_peer()) try_restart(unit);
  }
  rounds_.review(now_, {});
  const Rules& rules = units_.front().plan.rules;
  if (rules.sync.quorum && rules.target_steps) finished_ = mean_steps() >= *rules.target_steps * (1 - 1e-12);
}

void JobControl::meet(const Hit& hit, const Fault& fault) {
  const auto& [unit, roster] = hit;
  const Impairment& impairment = fault.impairment;
  const bool network = is_network(impairment.part.kind);
  const bool planned = fault.manner == Fault::Manner::planned;
  const bool fatal = network ? unit.recovery().stops_on_link_fault && impairment.capacity < 1
                             : impairment.is_crash() && uses(hit, fault);
  if (!unit.worker.is_placed()) {
    if (!fatal || network || planned) return;
    if (unit.worker.state() == State::saving) {
      halt(unit, fault);
    } else {
      unit.worker.suffer(now_, damage_of(impairment.part.kind));
    }
    return;
  }
  if (fatal || (planned && !unit.worker.is_stalled() && step_time(unit) == endless)) {
    halt(unit, fault);
    return;
  }
  LiveGroup& group = roster.group();
  if (network && impairment.capacity == 0 && !planned && group.reroute() > Seconds{} &&
      group.state().carries_traffic(impairment.part, roster.crew().number)) {
    unit.unrouted.emplace_back(after(now_, group.reroute()), impairment);
  }
  update_pace(unit, fault.culprit());
}

/// The job cannot go on as it is.
void JobControl::halt(Unit& unit, const Fault& fault) {
  const PartKind kind = fault.impairment.part.kind;
  const bool planned = fault.manner == Fault::Manner::planned && !unit.worker.is_stalled();
  const Seconds sudden = fault.manner == Fault::Manner::silent ? unit.recovery().watchdog : unit.recovery().detect;
  const Seconds detect = planned ? Seconds{} : sudden;
  if (unit.recovery().elastic && kind != PartKind::job && !unit.worker.is_recovering()) {
    if (shrink(unit, detect, fault.culprit())) return;
    // Only replicas that were away already are hit.
    if (fault.impairment.is_crash() && unit.share() > 0) return;
  }
  if (planned && !unit.worker.is_recovering()) {
    interrupt(unit);
    unit.worker.stop_in_order(now_, fault.impairment.is_crash() ? damage_of(kind) : Damage::software, fault.culprit());
    rounds_.review(now_, fault.culprit());
  } else {
    stop(unit, planned ? Damage::software : damage_of(kind), detect, fault.culprit());
  }
}

void JobControl::stop(Unit& unit, Damage damage, Seconds detect, Blame blame) {
  interrupt(unit);
  unit.worker.crash(now_, damage, detect, blame);
  rounds_.review(now_, blame);
}

void JobControl::try_evictions() {
  for (const Fault& fault : std::exchange(evictions_, {})) {
    const ClusterState& state = groups_[fault.group].state();
    const std::optional<NodeId> home = state.job_node_on(node_of(fault));
    if (!home) continue;
    const auto& [unit, roster] = owner_of(fault);
    const Staffing staffing = state.plan_staffing(roster.crew().number, Caution::usual, unit.recovery().elastic);
    if (unit.worker.is_recovering() || std::ranges::count(staffing.moves, *home, &Placement::Move::home) == 0) {
      evictions_.push_back(fault);
    } else if (!shrink(unit, {}, fault.culprit(), &fault)) {
      halt(unit, {fault.impairment, fault.cause, Fault::Manner::planned, fault.group});
    }
  }
}

/// A rollback may undo what a part has spoilt, and new nodes may bring such a part in. A sync spreads it to all
/// workers.
void JobControl::update_taints() {
  for (const auto& [id, fault] : corrupting_) {
    const Hit& owner = owner_of(fault);
    if (owner.unit.worker.is_spoilt(now_, id)) continue;
    const bool used = uses(owner, fault);
    for (Unit& unit : units_) {
      if (used) {
        unit.worker.taint(now_, id, &unit == &owner.unit);
      } else {
        unit.worker.lift(id);
      }
    }
  }
}

/// False unless the job is elastic, has replicas to drop, and has some left.
bool JobControl::shrink(Unit& unit, Seconds detect, Blame blame, const Fault* evicted) {
  if (!unit.recovery().elastic || unit.worker.is_recovering()) return false;
  bool dropped = false;
  for (Roster& roster : unit.rosters) {
    const bool evicts = evicted != nullptr && evicted->group == roster.crew().group;
    dropped |= roster.drop_unfit(after(now_, detect), evicts ? std::optional(node_of(*evicted)) : std::nullopt);
  }
  if (!dropped || unit.share() == 0) return false;
  interrupt(unit);
  unit.worker.shrink(now_, detect, blame);
  unit.worker.set_share(now_, unit.share(), blame);
  rounds_.review(now_, blame);
  update_pace(unit, blame);
  return true;
}

void JobControl::interrupt(Unit& unit) {
  if (!unit.worker.is_recovering()) ledger_.count_interruption();
  rounds_.lose(now_, unit.worker);
  unit.unrouted.clear();
}

/// If a path is still missing, two damaged leaves may have no spine in common, so it tries again without such leaves.
void JobControl::try_restart(Unit& unit) {
  if (!unit.worker.find_state(rounds_.fetch_time(unit.worker))) return;
  for (const Caution caution : {Caution::usual, Caution::wary}) {
    if (!std::ranges::all_of(unit.rosters, [&](Roster& roster) { return roster.staff(now_, caution); }) ||
        unit.share() == 0)
      return;
    if (const Seconds time = step_time(unit); time < endless) {
      const CampaignTime ready = std::ranges::max_element(unit.rosters, {}, &Roster::ready)->ready();
      unit.worker.restart(now_, std::max(now_, ready), time);
      unit.worker.set_sync_time(now_, rounds_.each_step(time));
      unit.worker.set_share(now_, unit.share(), unit.worker.blame());
      update_taints();
      return;
    }
    if (rounds_.each_step({}) == endless) return;
  }
}

void JobControl::update_pace(Unit& unit, Blame blame) {
  if (blame && !unit.unrouted.empty()) unit.stalled_by = blame;
  const Seconds time = unit.unrouted.empty() ? step_time(unit) : endless;
  unit.worker.set_step_time(now_, time, blame);
  if (time < endless) unit.worker.set_sync_time(now_, rounds_.each_step(time));
}

/// A synchronous job needs the long haul in every step.
Seconds JobControl::step_time(const Unit& unit) {
  return rounds_.each_step({}) < endless ? unit.step_time(now_) : endless;
}

/// Weighted by tokens. Workers that are level give exactly their steps.
double JobControl::mean_steps() const {
  const double first = units_.front().worker.steps();
  double mean = first;
  for (const Unit& unit : units_) mean += (unit.worker.steps() - first) * unit.plan.batch_share;
  return mean;
}

}  // namespace lightcone
