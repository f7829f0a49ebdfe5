#include "campaign/job_control.hpp"

#include <algorithm>
#include <cmath>

namespace lightcone {
namespace {

using State = Worker::State;

constexpr Seconds stalled{std::numeric_limits<double>::infinity()};

NodeId node_of(const Fabric& fabric, Part part) {
  return part.kind == PartKind::gpu ? fabric.cluster().node_of({part.index}) : NodeId{part.index};
}

}  // namespace

JobControl::JobControl(const Rules& rules, const Fabric& fabric, const Job& job, StepModel& step_model, Ledger& ledger)
    : rules_(rules),
      state_(fabric, job),
      step_model_(step_model),
      ledger_(ledger),
      site_steps_(fabric.cluster().sites, rules.healthy_step) {
  const std::uint32_t sites_each = fabric.cluster().sites / rules.workers;
  for (std::uint32_t site = 0; site < site_steps_.size(); site += sites_each) {
    units_.push_back(
        {Worker(rules, ledger), Roster(rules, job, state_, site, site + sites_each), site, site + sites_each});
  }
  std::vector<Worker*> workers;
  workers.reserve(units_.size());
  for (Unit& unit : units_) workers.push_back(&unit.worker);
  rounds_.emplace(rules.sync, std::move(workers));
}

void JobControl::advance_to(CampaignTime time) {
  while (!finished_) {
    Unit& unit = *std::ranges::min_element(units_, {}, [&](const Unit& each) { return next_of(each); });
    const CampaignTime own = std::max(next_of(unit), now_);
    const CampaignTime next = std::min(own, rounds_->deadline());
    set_clock(std::min(next, time));
    if (next > time) return;
    if (next == own) {
      act(unit);
    } else if (rounds_->expire() && rules_.sync.quorum && rules_.target_steps) {
      finished_ = mean_steps() >= *rules_.target_steps;
    }
  }
}

void JobControl::fail(const Fault& fault) {
  const Impairment& impairment = fault.impairment;
  const bool network = is_network(impairment.part.kind);
  const bool reroutes = network && impairment.capacity == 0 && rules_.reroute > Seconds{} &&
                        fault.manner != Fault::Manner::planned && state_.carries_traffic(impairment.part);
  state_.impair(impairment);
  Unit& unit = unit_at(impairment.part);
  const bool fatal = network ? rules_.recovery.stops_on_link_fault && impairment.capacity < 1
                             : impairment.is_crash() && state_.job_uses(impairment.part);
  if (!unit.worker.is_placed()) {
    if (fatal && !network && fault.manner != Fault::Manner::planned) {
      if (unit.worker.state() == State::saving) {
        halt(unit, fault);
        return;
      }
      unit.worker.suffer(now_, damage_of(impairment.part.kind));
    }
    return;
  }
  const bool cuts_by_plan =
      fault.manner == Fault::Manner::planned && !unit.worker.is_stalled() && step_time(unit) == stalled;
  if (fatal || cuts_by_plan) {
    halt(unit, fault);
    return;
  }
  if (reroutes) unit.unrouted.emplace_back(after(now_, rules_.reroute), impairment);
  update_pace(unit, fault.culprit());
}

void JobControl::repair(const Fault& fault) {
  state_.repair(fault.impairment);
  Unit& unit = unit_at(fault.impairment.part);
  std::erase_if(unit.unrouted, [&](const auto& entry) { return entry.second == fault.impairment; });
  if (unit.worker.is_placed()) {
    unit.roster.restaff(now_);
    update_pace(unit, {});
  }
  if (unit.worker.state() == State::awaiting_nodes) try_restart(unit);
  try_evictions();
}

void JobControl::taint(std::uint32_t id, Part part) {
  corrupting_.emplace(id, part);
  update_taints();
}

void JobControl::reveal(std::uint32_t id, const Fault& fault) {
  corrupting_.erase(id);
  for (Unit& unit : units_) {
    if (!unit.worker.purge(now_, id, &unit == &unit_at(fault.impairment.part))) continue;
    stop(unit, Damage::software, rules_.recovery.detect, fault.culprit());
  }
  fail(fault);
}

void JobControl::evict(const Fault& fault) {
  state_.shun(node_of(state_.router().fabric, fault.impairment.part), true);
  evictions_.push_back(fault);
  try_evictions();
}

void JobControl::pardon(const Fault& fault) {
  state_.shun(node_of(state_.router().fabric, fault.impairment.part), false);
  std::erase_if(evictions_, [&](const Fault& other) { return other.impairment.part == fault.impairment.part; });
}

ReplicaResult JobControl::close() {
  for (Unit& unit : units_) unit.worker.close(now_);
  ReplicaResult result = ledger_.close(now_);
  result.steps = mean_steps();
  const double syncs =
      rules_.sync.inner_steps ? static_cast<double>(rounds_->completed()) / rules_.sync.fragments : result.steps;
  result.long_haul_bytes = rules_.sync.bytes * syncs;
  result.finished = finished_ || !rules_.target_steps;
  return result;
}

JobControl::Unit& JobControl::unit_at(Part part) {
  return units_[units_.size() > 1 ? site_of(state_.router().fabric, part) : 0];
}

/// A replica comes back only while the others train, and so never in the middle of a sync.
CampaignTime JobControl::next_of(const Unit& unit) const {
  CampaignTime next = std::min(unit.worker.deadline(), unit.worker.timeout());
  if (!unit.unrouted.empty()) next = std::min(next, unit.unrouted.front().first);
  if (!rules_.recovery.elastic || !unit.worker.is_placed()) return next;
  next = std::min(next, unit.roster.next_known());
  return unit.worker.state() == State::training ? std::min(next, unit.roster.next_return()) : next;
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
    if (!shrink(unit, rules_.recovery.detect, blame)) stop(unit, Damage::software, rules_.recovery.detect, blame);
  } else if (unit.roster.next_known() <= now_) {
    unit.roster.restaff(now_);
    update_pace(unit, unit.worker.blame());
  } else {
    unit.roster.take_back(now_);
    unit.worker.set_share(now_, unit.roster.share(), {});
    unit.worker.reconfigure(now_);
    update_taints();
    update_pace(unit, unit.worker.blame());
  }
}

void JobControl::set_clock(CampaignTime time) {
  ledger_.note_health(now_, time, state_.nodes_down(), state_.links_down());
  now_ = time;
}

void JobControl::expire(Unit& unit) {
  const Blame blame = unit.worker.blame();
  if (unit.worker.state() == State::restarting && blame) {
    ledger_.log({since_start(now_), Incident::Kind::restart, blame->cause, {PartKind::job, unit.first_site}});
  }
  unit.worker.expire();
  if (unit.worker.state() == State::awaiting_nodes) try_restart(unit);
  rounds_->review(now_, blame);
  finished_ = std::ranges::all_of(units_, [](const Unit& each) { return each.worker.state() == State::done; });
}

/// The job cannot go on as it is.
void JobControl::halt(Unit& unit, const Fault& fault) {
  const PartKind kind = fault.impairment.part.kind;
  const bool planned = fault.manner == Fault::Manner::planned && !unit.worker.is_stalled();
  const Seconds sudden = fault.manner == Fault::Manner::silent ? rules_.recovery.watchdog : rules_.recovery.detect;
  const Seconds detect = planned ? Seconds{} : sudden;
  if (rules_.recovery.elastic && kind != PartKind::job && !unit.worker.is_recovering()) {
    if (shrink(unit, detect, fault.culprit())) return;
    // Only replicas that were away already are hit.
    if (fault.impairment.is_crash() && unit.roster.share() > 0) return;
  }
  if (planned && !unit.worker.is_recovering()) {
    interrupt(unit);
    unit.worker.stop_in_order(now_, fault.impairment.is_crash() ? damage_of(kind) : Damage::software, fault.culprit());
    rounds_->review(now_, fault.culprit());
  } else {
    stop(unit, planned ? Damage::software : damage_of(kind), detect, fault.culprit());
  }
}

void JobControl::stop(Unit& unit, Damage damage, Seconds detect, Blame blame) {
  interrupt(unit);
  unit.worker.crash(now_, damage, detect, blame);
  rounds_->review(now_, blame);
}

void JobControl::try_evictions() {
  const Router router = state_.router();
  for (const Fault& fault : std::exchange(evictions_, {})) {
    const NodeId host = node_of(router.fabric, fault.impairment.part);
    if (!state_.job_node_on(host)) continue;
    Unit& unit = unit_at(fault.impairment.part);
    const Staffing staffing =
        state_.plan_staffing(router.fabric.cluster().site_of(host), Caution::usual, rules_.recovery.elastic);
    if (unit.worker.is_recovering() ||
        std::ranges::count(staffing.moves, router.placement.home_of(host), &Placement::Move::home) == 0) {
      evictions_.push_back(fault);
    } else if (!shrink(unit, {}, fault.culprit(), host)) {
      halt(unit, {fault.impairment, fault.cause, Fault::Manner::planned});
    }
  }
}

/// A rollback may undo what a part has spoilt, and new nodes may bring such a part in. A sync spreads it to all
/// workers.
void JobControl::update_taints() {
  for (const auto& [id, part] : corrupting_) {
    Unit& owner = unit_at(part);
    if (owner.worker.is_spoilt(now_, id)) continue;
    const bool used = state_.job_uses(part);
    for (Unit& unit : units_) {
      if (used) {
        unit.worker.taint(now_, id, &unit == &owner);
      } else {
        unit.worker.lift(id);
      }
    }
  }
}

/// False unless the job is elastic, has replicas to drop, and has some left.
bool JobControl::shrink(Unit& unit, Seconds detect, Blame blame, std::optional<NodeId> evicted) {
  if (!rules_.recovery.elastic || unit.worker.is_recovering()) return false;
  if (!unit.roster.drop_unfit(after(now_, detect), evicted) || unit.roster.share() == 0) return false;
  interrupt(unit);
  unit.worker.shrink(now_, detect, blame);
  unit.worker.set_share(now_, unit.roster.share(), blame);
  rounds_->review(now_, blame);
  update_pace(unit, blame);
  return true;
}

void JobControl::interrupt(Unit& unit) {
  if (!unit.worker.is_recovering()) ledger_.count_interruption();
  rounds_->lose(now_, unit.worker);
  unit.unrouted.clear();
}

/// If a path is still missing, two damaged leaves may have no spine in common, so it tries again without such leaves.
void JobControl::try_restart(Unit& unit) {
  for (const Caution caution : {Caution::usual, Caution::wary}) {
    if (!unit.roster.staff(now_, caution)) return;
    if (const Seconds time = step_time(unit); time < stalled) {
      unit.worker.restart(now_, unit.roster.ready(), time);
      unit.worker.set_share(now_, unit.roster.share(), unit.worker.blame());
      update_taints();
      return;
    }
  }
}

void JobControl::update_pace(Unit& unit, Blame blame) {
  if (blame && !unit.unrouted.empty()) unit.stalled_by = blame;
  unit.worker.set_step_time(now_, unit.unrouted.empty() ? step_time(unit) : stalled, blame);
}

/// Sites keep in step, so one that is quicker than the healthy job gains nothing by it.
Seconds JobControl::step_time(const Unit& unit) {
  Seconds slowest = rules_.healthy_step;
  for (std::uint32_t site = unit.first_site; site < unit.end_site; ++site) {
    SiteChanges changes = state_.take_changes(site);
    changes.until = since_start(now_);
    if (!changes.empty()) site_steps_[site] = rules_.time_scale * step_model_.step_time(site, state_, changes);
    slowest = std::max(slowest, site_steps_[site]);
  }
  return slowest;
}

double JobControl::mean_steps() const {
  double mean = 0;
  for (const Unit& unit : units_) mean += unit.worker.steps() / size32(units_);
  return mean;
}

}  // namespace lightcone
