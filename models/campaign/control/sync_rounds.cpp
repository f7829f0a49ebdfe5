// Begins, completes and aborts rounds, and finds the fault to blame when workers wait for one.
#include "campaign/control/sync_rounds.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace lightcone {

void SyncRounds::add(Worker& worker, std::optional<Bytes> state) {
  members_.push_back({&worker, plan_.worker_sites()[members_.size()], payloads_in(state)});
}

double SyncRounds::payloads_in(std::optional<Bytes> state) const {
  const Bytes payload = plan_.sent().value_or(Bytes{}) * plan_.spec().payload.compression;
  return payload.value > 0 ? std::max(1.0, state.value_or(payload) / payload) : 1;
}

void SyncRounds::start() {
  std::vector<Seconds> steps;
  steps.reserve(members_.size());
  for (const Member& member : members_) steps.push_back(member.worker->healthy_step());
  std::ranges::sort(steps);
  quorum_ = plan_.method().workers_awaited(size32(members_));
  step_ = steps.back();
  quorum_step_ = steps[quorum_ - 1];
  grace_ = plan_.method().grace();
  const RoundSchedule& schedule = plan_.method().schedule();
  usual_transfer_wait_ = plan_.exposed(step_) * schedule.inner_steps / schedule.fragments;
  if (!plan_.method().splits_job()) return;
  for (const Member& member : members_) expect_waits(*member.worker);
}

Seconds SyncRounds::each_step(Seconds step) {
  if (!plan_.method().syncs_within_step()) return {};
  return plan_.exposed((long_haul_.is_healthy() ? plan_.healthy_round() : long_haul_.round(plan_.worker_sites())).time,
                       step);
}

void SyncRounds::count_steps(double steps) {
  long_haul_.count(long_haul_.round(plan_.worker_sites()), std::max(0.0, steps - std::exchange(counted_steps_, steps)));
}

void SyncRounds::keep_steps(double steps) {
  count_steps(steps);
  long_haul_.keep(steps);
}

bool SyncRounds::expire() {
  const CampaignTime now = std::exchange(deadline_, never<Nanoseconds>);
  const bool completes = !transferring_.empty();
  if (completes) {
    complete(now);
  } else {
    begin(now);
    review(now, {});
  }
  return completes;
}

void SyncRounds::review(CampaignTime now, Blame blame) {
  settle_state(now, blame);
  if (!plan_.method().splits_job()) return;
  if (blame && transferring_.empty()) culprit_ = blame;
  if (transferring_.empty()) consider_round(now);
  culprit_ = find_culprit();
  for (const Member& member : members_) member.worker->blame_wait(now, culprit_);
}

void SyncRounds::lose(CampaignTime now, const Worker& worker) {
  if (worker.is_in_transfer()) abort(now);
}

void SyncRounds::change_long_haul(CampaignTime now, const Outage& outage, bool begins, Seconds reroute,
                                  Culprit culprit) {
  long_haul_.change(outage, begins, culprit);
  if (!transferring_.empty()) {
    const double left = length_ > Seconds{} ? std::min(1.0, Seconds(deadline_ - now) / length_) : 0;
    length_ = transfer_time();
    if (reroute > Seconds{}) culprit_ = culprit;
    if (std::isinf(length_.count())) {
      abort(now);
    } else {
      deadline_ = after(now, reroute + (left * length_));
    }
  }
  review(now, {});
}

/// Applies the parts of HeldState's rule that span workers: the job has the rounds of the newest copy, and each worker
/// that loads does so from the copies that are left.
void SyncRounds::settle_state(CampaignTime now, Blame blame) {
  if (std::ranges::none_of(members_, [](const Member& member) { return member.worker->held().is_current(); })) {
    std::uint64_t rounds = 0;
    for (const Member& member : members_) rounds = std::max(rounds, member.worker->held().newest().version.rounds);
    for (const Member& member : members_) member.worker->fall_back(now, rounds, blame);
  }
  for (const Member& member : members_) {
    if (member.worker->state() == Worker::State::loading) member.worker->load(now, load_for(member));
  }
}

/// Returns how long a worker needs to load its state. What its own copy lacks comes from the peer that can send it
/// soonest, while both read their checkpoints. The payload has no inner optimizer, so the worker reads its own, or
/// fetches the whole state if that is quicker or it has none.
StateLoad SyncRounds::load_for(const Member& own) {
  const HeldState& held = own.worker->held();
  if (held.is_current()) return {held.load_time(), held.load_time()};
  const HeldState::Copy copy = held.newest();
  const Seconds own_optimizer = copy.version.steps > 0 ? copy.load : endless;
  const auto with_optimizer = [&](Seconds fetch) {
    return std::max(fetch, std::min(own_optimizer, own.payloads * fetch));
  };
  StateLoad best{.delayed_by = long_haul_.culprit(), .from_peer = true};
  for (const Member& peer : members_) {
    if (!peer.worker->held().is_current()) continue;
    const Seconds reading = std::max(held.load_time(), peer.worker->held().load_time());
    best.time = std::min(best.time, std::max(reading, with_optimizer(long_haul_.fetch_time(peer.site, own.site))));
    best.usual =
        std::min(best.usual, std::max(reading, with_optimizer(long_haul_.healthy_fetch_time(peer.site, own.site))));
  }
  return best;
}

/// Begins a round, or its grace time, if enough workers have offered.
void SyncRounds::consider_round(CampaignTime now) {
  const std::uint32_t leader = leading_site();
  std::uint32_t offers = 0;
  std::uint32_t awaited = 0;
  for (const Member& member : members_) {
    if (!member.worker->is_recovering() && long_haul_.joins(leader, member.site))
      ++(member.worker->offer() ? offers : awaited);
  }
  if (offers < offers_needed()) {
    deadline_ = never<Nanoseconds>;
  } else if (awaited == 0) {
    begin(now);
  } else if (deadline_ == never<Nanoseconds>) {
    deadline_ = after(now, grace_);
  }
}

/// Returns what keeps the workers waiting now. A worker may be late with no fault of its own, because an earlier one
/// has put its checkpoints out of step with the others'. That wait stays with the last culprit.
Blame SyncRounds::find_culprit() {
  if (!transferring_.empty()) {
    const bool slower = !long_haul_.is_healthy() && long_haul_.round(transferring_).time > plan_.healthy_round().time;
    return slower || !culprit_ ? long_haul_.culprit() : culprit_;
  }
  const std::uint32_t leader = leading_site();
  Blame late;
  bool parted = false;
  for (const auto& [worker, site, payloads, cut_off] : members_) {
    parted = parted || !long_haul_.joins(leader, site);
    if (worker->offer() || worker->state() == Worker::State::done || !worker->blame()) continue;
    if (!late || worker->is_recovering()) late = worker->blame();
  }
  if (parted) return long_haul_.culprit();
  return late ? late : culprit_;
}

/// With no faults, a round begins when the slowest worker arrives, or else when the quorum's grace time is over.
void SyncRounds::expect_waits(Worker& worker) const {
  const double steps = worker.steps_to_offer();
  const Seconds begins = std::min(steps * step_, (steps * quorum_step_) + grace_);
  worker.expect_waits(std::max(Seconds{}, begins - (steps * worker.healthy_step())), usual_transfer_wait_);
}

/// Returns a site in that connected piece of the long haul which has the most workers that are not in recovery.
std::uint32_t SyncRounds::leading_site() {
  if (long_haul_.is_healthy()) return 0;
  return std::ranges::max_element(members_, {},
                                  [&](const Member& one) {
                                    return std::ranges::count_if(members_, [&](const Member& other) {
                                      return !other.worker->is_recovering() && long_haul_.joins(one.site, other.site);
                                    });
                                  })
      ->site;
}

void SyncRounds::begin(CampaignTime now) {
  const std::uint32_t leader = leading_site();
  for (Member& member : members_) {
    member.cut_off = long_haul_.joins(leader, member.site) ? Blame{} : long_haul_.culprit();
    if (member.cut_off || member.worker->is_recovering()) continue;
    member.worker->begin_sync(now);
    transferring_.push_back(member.site);
  }
  length_ = transfer_time();
  deadline_ = after(now, length_);
}

/// A round to which any worker gave spoilt work is spoilt for all.
void SyncRounds::complete(CampaignTime now) {
  long_haul_.count(long_haul_.round(transferring_), 1);
  transferring_.clear();
  for (const Member& giver : members_) {
    if (!giver.worker->is_in_transfer()) continue;
    for (const std::uint32_t id : giver.worker->held().taints_in(giver.worker->offer().value())) {
      for (const Member& member : members_) member.worker->taint_rounds(id);
    }
  }
  for (const auto& [worker, site, payloads, cut_off] : members_) {
    if (worker->is_in_transfer()) {
      worker->end_sync(now);
      expect_waits(*worker);
    } else {
      worker->miss_sync(now, cut_off);
    }
  }
}

void SyncRounds::abort(CampaignTime now) {
  transferring_.clear();
  deadline_ = never<Nanoseconds>;
  for (const Member& member : members_) member.worker->abort_sync(now);
}

Seconds SyncRounds::transfer_time() { return plan_.after_overlap(long_haul_.round(transferring_).time, step_); }

}  // namespace lightcone
