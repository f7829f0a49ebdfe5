#include "campaign/job_control.hpp"

#include <algorithm>

namespace lightcone {

using State = Worker::State;

JobControl::JobControl(const Rules& rules, ClusterState state, StepModel& step_model, std::size_t causes,
                       bool keeps_incidents)
    : rules_(rules),
      state_(std::move(state)),
      step_model_(step_model),
      keeps_incidents_(keeps_incidents),
      ledger_(rules.series_interval, rules.sync.inner_steps ? state_.router().fabric.cluster().sites : 1),
      site_steps_(state_.router().fabric.cluster().sites, rules.healthy_step) {
  const std::uint32_t sites_each = rules.sync.inner_steps ? 1 : size32(site_steps_);
  for (std::uint32_t site = 0; site < site_steps_.size(); site += sites_each) {
    units_.push_back({Worker(rules, ledger_), site, site + sites_each});
  }
  result_.failures.resize(causes);
}

void JobControl::advance_to(CampaignTime time) {
  const auto next_of = [](const Unit& unit) { return std::min(unit.worker.deadline(), unit.worker.timeout()); };
  while (!finished_) {
    Unit& unit = *std::ranges::min_element(units_, {}, next_of);
    const CampaignTime next = next_of(unit);
    set_clock(std::min(next, time));
    if (next > time) return;
    if (next == unit.worker.deadline()) {
      expire(unit);
    } else {
      stop(unit);
    }
  }
}

void JobControl::fail(const Fault& fault) {
  const Impairment& impairment = fault.impairment;
  result_.failures[fault.cause] += fault.counts ? 1 : 0;
  log(Incident::Kind::fault, fault.cause, impairment.part);
  state_.impair(impairment);
  Unit& unit = unit_at(impairment.part);
  if (!unit.worker.is_placed()) return;
  const bool network = is_network(impairment.part.kind);
  const bool fatal = network ? rules_.recovery.stops_on_link_fault && impairment.capacity < 1
                             : impairment.is_crash() && state_.job_uses(impairment.part);
  const bool had_paths = unit.worker.timeout() == never<Nanoseconds>;
  if (!unit.worker.is_recovering() && (fatal || had_paths)) unit.blamed = fault.cause;
  if (fatal) {
    stop(unit);
  } else {
    unit.worker.set_step_time(now_, step_time(unit));
  }
}

void JobControl::repair(const Fault& fault) {
  log(Incident::Kind::repair, fault.cause, fault.impairment.part);
  state_.repair(fault.impairment);
  Unit& unit = unit_at(fault.impairment.part);
  if (unit.worker.is_placed()) unit.worker.set_step_time(now_, step_time(unit));
  if (unit.worker.state() == State::awaiting_nodes) try_restart(unit);
}

ReplicaResult JobControl::close() {
  for (Unit& unit : units_) {
    unit.worker.close(now_);
    result_.steps += unit.worker.steps() / size32(units_);
  }
  ledger_.close(now_, result_);
  result_.duration = since_start(now_);
  result_.finished = finished_ || !rules_.target_steps;
  return std::move(result_);
}

JobControl::Unit& JobControl::unit_at(Part part) {
  return units_[units_.size() > 1 ? site_of(state_.router().fabric, part) : 0];
}

void JobControl::set_clock(CampaignTime time) {
  ledger_.note_health(now_, time, state_.nodes_down(), state_.links_down());
  now_ = time;
}

void JobControl::expire(Unit& unit) {
  if (unit.worker.state() == State::restarting)
    log(Incident::Kind::restart, unit.blamed, {PartKind::job, unit.first_site});
  unit.worker.expire();
  if (unit.worker.state() == State::awaiting_nodes) try_restart(unit);
  if (all_are(State::awaiting_peers)) {
    for (Unit& each : units_) each.worker.begin_sync(now_);
  }
  finished_ = all_are(State::done);
}

void JobControl::stop(Unit& unit) {
  if (!unit.worker.is_recovering()) ++result_.interruptions;
  if (unit.worker.state() == State::syncing) {
    for (Unit& each : units_) each.worker.abort_sync(now_);
  }
  unit.worker.crash(now_);
}

/// If a path is still missing, two damaged leaves may have no spine in common, so it tries again without such leaves.
void JobControl::try_restart(Unit& unit) {
  for (const Caution caution : {Caution::usual, Caution::wary}) {
    for (std::uint32_t site = unit.first_site; site < unit.end_site; ++site) {
      if (!state_.staff(site, caution)) return;
    }
    if (const Seconds time = step_time(unit); !std::isinf(time.count())) {
      unit.worker.restart(now_, time);
      return;
    }
  }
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

bool JobControl::all_are(State state) const {
  return std::ranges::all_of(units_, [&](const Unit& unit) { return unit.worker.state() == state; });
}

void JobControl::log(Incident::Kind kind, std::uint32_t cause, Part target) {
  if (keeps_incidents_) result_.incidents.push_back({since_start(now_), kind, cause, target});
}

}  // namespace lightcone
