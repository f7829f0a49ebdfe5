#include "campaign/sync_rounds.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace lightcone {

void SyncRounds::add(Worker& worker) {
  members_.push_back({&worker, plan_.worker_sites()[members_.size()]});
  step_ = std::max(step_, worker.healthy_step());
}

Seconds SyncRounds::each_step(Seconds step) {
  if (!plan_.method().is_synchronous()) return {};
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
  if (transferring_.empty()) {
    begin(now, blame_);
    return false;
  }
  long_haul_.count(long_haul_.round(std::exchange(transferring_, {})), 1);
  const double stride = plan_.method().stride(++completed_);
  for (Member& member : members_) {
    member.up_to_date = member.worker->is_in_transfer();
    if (member.up_to_date) member.worker->end_sync(now, stride);
  }
  return true;
}

void SyncRounds::review(CampaignTime now, Blame blame) {
  const SyncMethod& method = plan_.method();
  if (method.is_synchronous() || !transferring_.empty()) return;
  const std::uint32_t leader = leading_site();
  std::uint32_t offers = 0;
  std::uint32_t awaited = 0;
  for (const Member& member : members_) {
    if (!member.worker->is_recovering() && long_haul_.joins(leader, member.site))
      ++(member.worker->has_offered() ? offers : awaited);
  }
  if (offers < method.quorum.value_or(size32(members_))) {
    deadline_ = never<Nanoseconds>;
    if (long_haul_.is_healthy() || awaited > 0) return;
    for (const Member& member : members_) member.worker->blame_wait(cut_by_);
  } else if (awaited == 0) {
    begin(now, blame);
  } else if (deadline_ == never<Nanoseconds>) {
    deadline_ = after(now, method.grace);
    blame_ = blame;
  }
}

void SyncRounds::lose(CampaignTime now, const Worker& worker) {
  if (worker.is_in_transfer()) abort(now);
}

void SyncRounds::change_long_haul(CampaignTime now, const Outage& outage, bool begins, Seconds reroute,
                                  Culprit culprit) {
  long_haul_.change(outage, begins);
  if (begins && !outage.wavelength) cut_by_ = culprit;
  if (begins && !cut_by_) cut_by_ = culprit;
  if (!transferring_.empty()) {
    const double left = length_ > Seconds{} ? std::min(1.0, Seconds(deadline_ - now) / length_) : 0;
    length_ = transfer_time();
    if (std::isinf(length_.count())) {
      abort(now);
    } else {
      deadline_ = after(now, reroute + (left * length_));
    }
  }
  review(now, culprit);
}

Seconds SyncRounds::fetch_time(const Worker& worker) {
  const Member& own = member_of(worker);
  const auto is_other = [&](const Member& member) { return &member != &own; };
  // A worker that has held the latest round alone is taken to find its state at any peer.
  const bool any =
      std::ranges::none_of(members_, [&](const Member& member) { return is_other(member) && member.up_to_date; });
  Seconds least = members_.size() > 1 ? endless : Seconds{};
  for (const Member& peer : members_) {
    if (is_other(peer) && (peer.up_to_date || any)) least = std::min(least, long_haul_.fetch_time(peer.site, own.site));
  }
  return least;
}

const SyncRounds::Member& SyncRounds::member_of(const Worker& worker) const {
  return *std::ranges::find(members_, &worker, &Member::worker);
}

/// A site of the piece that has the most workers which are not in recovery.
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

void SyncRounds::begin(CampaignTime now, Blame blame) {
  const std::uint32_t leader = leading_site();
  for (Member& member : members_) {
    member.cut_off = long_haul_.joins(leader, member.site) ? Blame{} : cut_by_;
    if (member.cut_off || member.worker->is_recovering()) continue;
    member.worker->begin_sync(now, plan_.method().stride(completed_) * (step_ - member.worker->healthy_step()), blame);
    transferring_.push_back(member.site);
  }
  length_ = transfer_time();
  deadline_ = after(now, length_);
}

void SyncRounds::abort(CampaignTime now) {
  transferring_.clear();
  deadline_ = never<Nanoseconds>;
  for (const Member& member : members_) member.worker->abort_sync(now);
}

Seconds SyncRounds::transfer_time() { return plan_.after_overlap(long_haul_.round(transferring_).time, step_); }

}  // namespace lightcone
