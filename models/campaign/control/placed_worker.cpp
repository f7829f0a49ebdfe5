// Places all the site shards of one worker, and sums up what they have.
#include "campaign/control/placed_worker.hpp"

#include <algorithm>
#include <chrono>

namespace lightcone {

double PlacedWorker::share() const {
  double gpus = 0;
  double dropped = 0;
  for (const ShardPlacement& shard : shards) {
    gpus += shard.site_shard().gpus;
    if (const std::size_t copies = shard.dropped().all().size(); copies > 0)
      dropped += shard.site_shard().gpus * (static_cast<double>(copies) / shard.group().job().copies.count());
  }
  return 1 - (dropped / gpus);
}

Seconds PlacedWorker::step_time(CampaignTime now) const {
  Seconds slowest{};
  for (const ShardPlacement& shard : shards)
    slowest = std::max(slowest, shard.group().step_time(shard.site_shard().number, now));
  return slowest;
}

CampaignTime PlacedWorker::earliest(CampaignTime (ShardPlacement::*time)() const) const {
  CampaignTime least = never<Nanoseconds>;
  for (const ShardPlacement& shard : shards) least = std::min(least, (shard.*time)());
  return least;
}

bool PlacedWorker::lacks_deliveries() const {
  return recovery().elastic ? std::ranges::all_of(shards, &ShardPlacement::lacks_deliveries)
                            : std::ranges::any_of(shards, &ShardPlacement::lacks_deliveries);
}

Blame PlacedWorker::unfit_by() const {
  for (const ShardPlacement& shard : shards) {
    if (const Blame blame = shard.unfit_by()) return blame;
  }
  return {};
}

void PlacedWorker::update_share(CampaignTime now) {
  if (!recovery().elastic) return;
  std::vector<BlameShares::Share> parts;
  double gpus = 0;
  double late = 0;
  for (const ShardPlacement& shard : shards) {
    const std::uint32_t copies = shard.group().job().copies.count();
    const double each = shard.site_shard().gpus / copies;
    for (const auto& [copy, drop] : shard.dropped().all()) parts.push_back({drop.blame, each});
    gpus += shard.site_shard().gpus;
    late += shard.site_shard().gpus * (static_cast<double>(copies - shard.copies_delivered()) / copies);
  }
  worker.set_share(now, share(), 1 - (late / gpus), BlameShares(parts));
}

void PlacedWorker::update_boost(CampaignTime now) {
  Seconds usual{};
  Seconds present{};
  for (const ShardPlacement& shard : shards) {
    usual = std::max(usual, shard.site_shard().healthy_step);
    present = std::max(present, shard.site_shard().healthy_step * shard.step_share_by_power());
  }
  worker.set_boost(now, usual / present);
}

/// The site shard that is slowest decides which fault does the most harm.
void PlacedWorker::note_moves(CampaignTime now) {
  const Seconds slowest = step_time(now);
  std::vector<Culprit> displacing;
  for (const ShardPlacement& shard : shards) {
    const bool is_slowest = shard.group().step_time(shard.site_shard().number, now) == slowest;
    displacing.insert(is_slowest ? displacing.end() : displacing.begin(), shard.displaced_by().begin(),
                      shard.displaced_by().end());
  }
  worker.note_moves(now, slowest, displacing);
}

bool PlacedWorker::place_for_restart(CampaignTime now, CutOffRule cut_off_rule) {
  if (std::ranges::any_of(shards, &ShardPlacement::has_job_fault)) return false;
  if (!recovery().elastic)
    return std::ranges::all_of(shards, [&](ShardPlacement& shard) { return shard.place_whole(now, cut_off_rule); });
  for (ShardPlacement& shard : shards) shard.drop_only_unfit();
  for (ShardPlacement& shard : shards) shard.place_copies(now, cut_off_rule, [&] { return throughput(now); });
  return share() > 0;
}

bool PlacedWorker::restart_dropped_copies(CampaignTime now) {
  bool moved = false;
  for (ShardPlacement& shard : shards) moved |= shard.restart_dropped_copies(now, [&] { return throughput(now); });
  return moved;
}

void PlacedWorker::take_back_copies(CampaignTime now) {
  Blame blame;
  for (ShardPlacement& shard : shards) {
    if (const Blame own = shard.take_back(now)) blame = own;
  }
  worker.grow(now, blame);
  update_share(now);
}

PlacedWorker::RepackMoves PlacedWorker::moves_of_repack() const {
  RepackMoves moves;
  for (const ShardPlacement& shard : shards) {
    MovePlan own = shard.plan_restart();
    if (!own.complete && !recovery().elastic) return {};
    moves.push_back(std::move(own.moves));
  }
  return moves;
}

/// Slow or dead parts are no reason to repack, unless work would leave them. Where they may hide what moves cost, only
/// a split group is taken to be worth a closer look.
double PlacedWorker::most_gain_of(const RepackMoves& moves, CampaignTime now) const {
  if (std::ranges::all_of(moves, [](const auto& own) { return own.empty(); })) return 0;
  const Seconds step = step_time(now);
  bool is_damaged = false;
  bool escapes = false;
  for (std::size_t index = 0; index < shards.size(); ++index) {
    is_damaged = is_damaged || shards[index].is_in_damaged_site();
    escapes = escapes || shards[index].escapes_harm(moves[index]);
  }
  const Seconds slowdown = step - worker.healthy_step();
  return (is_damaged && !escapes ? std::min(slowdown, worker.slowdown_by_moves()) : slowdown) / step;
}

/// Tries out the whole restart, since an elastic job first gives back the nodes that it has borrowed, and then borrows
/// anew.
double PlacedWorker::gain_of_repack(const RepackMoves& moves, CampaignTime now) {
  // Most repairs change neither the plan nor the step, and then the last answer still holds.
  const Seconds step = step_time(now);
  constexpr double same_step = 1e-3;
  if (moves == last_repack_trial.moves && std::chrono::abs(step - last_repack_trial.step) < same_step * step)
    return last_repack_trial.gain;
  const double old_rate = rate_in_full(now);
  for (ShardPlacement& shard : shards) shard.begin_dry_run();
  const double rate = place_for_restart(now, CutOffRule::usual) ? rate_in_full(now) : 0;
  for (ShardPlacement& shard : shards) shard.end_dry_run();
  rate_in_full(now);
  last_repack_trial = {moves, step_time(now), rate > old_rate ? 1 - (old_rate / rate) : 0};
  return last_repack_trial.gain;
}

/// Has the step timed with every change so far, since on a large cluster small changes are only sampled.
double PlacedWorker::rate_in_full(CampaignTime now) const {
  for (const ShardPlacement& shard : shards)
    shard.group().catch_up(shard.site_shard().site - shard.group().first_site(), now);
  return throughput(now).rate();
}

double PlacedWorker::gpus_with_nodes() const {
  double gpus = 0;
  for (const ShardPlacement& shard : shards) gpus += shard.gpus_with_nodes();
  return gpus;
}

}  // namespace lightcone
