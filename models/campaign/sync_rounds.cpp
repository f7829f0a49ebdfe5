#include "campaign/sync_rounds.hpp"

#include <algorithm>

namespace lightcone {

bool SyncRounds::expire() {
  const CampaignTime now = std::exchange(deadline_, never<Nanoseconds>);
  if (!std::exchange(transferring_, false)) {
    begin(now, blame_);
    return false;
  }
  const double stride = plan_.stride(++completed_);
  for (Worker* worker : workers_) {
    if (worker->is_in_transfer()) worker->end_sync(now, stride);
  }
  review(now, {});
  return true;
}

void SyncRounds::review(CampaignTime now, Blame blame) {
  if (!plan_.inner_steps || transferring_) return;
  const std::size_t offers = std::ranges::count_if(workers_, &Worker::has_offered);
  const std::size_t recovering = std::ranges::count_if(workers_, &Worker::is_recovering);
  if (offers < plan_.quorum.value_or(size32(workers_))) {
    deadline_ = never<Nanoseconds>;
  } else if (offers + recovering == workers_.size()) {
    begin(now, blame);
  } else if (deadline_ == never<Nanoseconds>) {
    deadline_ = after(now, plan_.grace);
    blame_ = blame;
  }
}

void SyncRounds::lose(CampaignTime now, const Worker& worker) {
  if (!worker.is_in_transfer()) return;
  transferring_ = false;
  deadline_ = never<Nanoseconds>;
  for (Worker* each : workers_) each->abort_sync(now);
}

void SyncRounds::begin(CampaignTime now, Blame blame) {
  std::uint32_t members = 0;
  for (Worker* worker : workers_) {
    if (worker->is_recovering()) continue;
    worker->begin_sync(now, blame);
    ++members;
  }
  transferring_ = true;
  deadline_ = after(now, plan_.rounds[members]);
}

}  // namespace lightcone
