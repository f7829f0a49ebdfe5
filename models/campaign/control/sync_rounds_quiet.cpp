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
    if (begin >= until - length || !hold_quiet_round(begin, begin + length)) break;
    now = begin + length;
    ++rounds;
  }
  if (rounds == 0) return false;
  long_haul_.count(round, static_cast<double>(rounds));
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

bool SyncRounds::hold_quiet_round(CampaignTime begin, CampaignTime end) {
  bool any_waits = false;
  for (QuietWorker& quiet : quiet_) {
    quiet.gives = quiet.worker->steps_given_at(begin, quiet.offers_at <= begin);
    any_waits |= quiet.worker->waits_until(end, quiet.gives);
  }
  if (any_waits) {
    // If the round has waited for others, the blame depends on the order of their offers, which takes events.
    if (offers_needed() > 1 || grace_ > Seconds{}) return false;
    find_quiet_culprit(begin);
  }
  const double steps_to_next = plan_.method().schedule().steps_before(quiet_.front().worker->held().rounds() + 1);
  for (auto& [worker, offers_at, gives] : quiet_) {
    if (any_waits && worker->waits_until(end, gives)) {
      expect_waits(*worker);
      worker->wait_for_round(end, gives, culprit_);
    }
    offers_at = worker->give_to_quiet_round(end, gives, steps_to_next);
  }
  return true;
}

/// Finds what `review` would, as the round begins and then during its transfer. A worker in recovery comes before a
/// late one, and that before one that has offered.
void SyncRounds::find_quiet_culprit(CampaignTime begin) {
  for (const bool has_offered : {true, false}) {
    const auto found = std::ranges::find_if(quiet_, [&](const QuietWorker& quiet) {
      return (quiet.offers_at <= begin) == has_offered && quiet.worker->blame();
    });
    if (found != quiet_.end()) culprit_ = found->worker->blame();
  }
  for (const Member& member : members_) {
    if (member.worker->is_recovering() && member.worker->blame()) culprit_ = member.worker->blame();
  }
  std::swap(transferring_, quiet_sites_);
  culprit_ = find_culprit();
  std::swap(transferring_, quiet_sites_);
}

}  // namespace lightcone
