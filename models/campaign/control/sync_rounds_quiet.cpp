// Implements the part of SyncRounds that holds rounds without events. Decoupled workers may have a round for each step
// of each of them, which makes millions in a run, and most of those change nothing but what the workers hold.

#include <algorithm>
#include <boost/container/small_vector.hpp>
#include <utility>

#include "campaign/control/sync_rounds.hpp"

namespace lightcone {

bool SyncRounds::hold_quiet_rounds(CampaignTime now, CampaignTime until) {
  until = std::min(until, gather_quiet_workers());
  if (until <= now) return false;
  const LongHaulExchange& round = long_haul_.round(quiet_sites_);
  const Nanoseconds length = to_ticks<Nanoseconds>(plan_.after_overlap(round.time, step_));
  std::uint64_t rounds = 0;
  while (length < until - now) {
    const CampaignTime begin = next_quiet_begin(now);
    if (begin >= until - length || holds_up_for_peers(begin, begin + length)) break;
    if (rounds == 0 || begin > now) note_gap();
    now = begin + length;
    hold_quiet_round(begin, now);
    ++rounds;
  }
  if (rounds == 0) return false;
  long_haul_.count(round, static_cast<double>(rounds));
  if (std::exchange(culprit_is_stale_, false)) culprit_ = find_culprit();
  for (const Member& member : members_) member.worker->end_quiet_rounds(rounds);
  for (const QuietWorker& quiet : quiet_) expect_waits(*quiet.worker);
  review(now, {});
  return true;
}

/// Lists the workers that would take part in rounds. Returns until when all workers are quiet, which is the start of
/// the run if they are not, or if no round can begin.
CampaignTime SyncRounds::gather_quiet_workers() {
  quiet_.clear();
  quiet_sites_.clear();
  CampaignTime until = never<Nanoseconds>;
  for (const Member& member : members_) {
    if (!long_haul_.joins(members_.front().site, member.site)) return {};
    until = std::min(until, member.worker->quiet_until());
    if (member.worker->is_recovering()) continue;
    quiet_.push_back({member.worker, member.worker->offer_time()});
    quiet_sites_.push_back(member.site);
  }
  return quiet_.size() >= offers_needed() ? until : CampaignTime{};
}

/// Applies the rule of `consider_round` to the times at which the workers will offer.
CampaignTime SyncRounds::next_quiet_begin(CampaignTime now) const {
  const auto [first, last] = std::ranges::minmax(quiet_, {}, &QuietWorker::offers_at);
  CampaignTime has_quorum = first.offers_at;
  if (offers_needed() > 1) {
    boost::container::small_vector<CampaignTime, 16> times;
    for (const QuietWorker& quiet : quiet_) times.push_back(quiet.offers_at);
    const auto decisive = times.begin() + (offers_needed() - 1);
    std::nth_element(times.begin(), decisive, times.end());
    has_quorum = *decisive;
  }
  return std::max(now, std::min(last.offers_at, after(std::max(now, has_quorum), grace_)));
}

/// Returns true if a worker would wait in a round that has waited for others. Who is to blame for that depends on the
/// order of their offers, so the round needs its events.
bool SyncRounds::holds_up_for_peers(CampaignTime begin, CampaignTime end) const {
  if (offers_needed() == 1 && grace_ == Seconds{}) return false;
  return std::ranges::any_of(quiet_, [&](const QuietWorker& quiet) {
    return quiet.worker->waits_until(end, quiet.worker->steps_given_at(begin, quiet.offers_at <= begin));
  });
}

void SyncRounds::hold_quiet_round(CampaignTime begin, CampaignTime end) {
  const double steps_to_next = plan_.method().schedule().steps_before(quiet_.front().worker->held().rounds() + 1);
  for (auto& [worker, offers_at] : quiet_) {
    const double given = worker->steps_given_at(begin, offers_at <= begin);
    if (worker->waits_until(end, given)) {
      expect_waits(*worker);
      worker->wait_for_round(end, given, culprit_of_quiet_round());
    }
    offers_at = worker->give_to_quiet_round(end, given, steps_to_next);
  }
}

/// Between two rounds, `review` would find the culprit anew, and then take that of the worker whose offer begins the
/// next. The search is put off until its answer is needed.
void SyncRounds::note_gap() {
  const Blame blame = std::ranges::min_element(quiet_, {}, &QuietWorker::offers_at)->worker->blame();
  culprit_is_stale_ = !blame;
  if (blame) culprit_ = blame;
}

/// Returns what `review` would find, during the transfer of a round.
Blame SyncRounds::culprit_of_quiet_round() {
  if (std::exchange(culprit_is_stale_, false)) culprit_ = find_culprit();
  std::swap(transferring_, quiet_sites_);
  culprit_ = find_culprit();
  std::swap(transferring_, quiet_sites_);
  return culprit_;
}

}  // namespace lightcone
