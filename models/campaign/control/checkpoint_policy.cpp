// Reads the table [checkpoint], with the kinds of tier and their defaults from the catalogue.
#include "campaign/control/checkpoint_policy.hpp"

#include <algorithm>
#include <cmath>

#include "fabric/flow.hpp"

namespace lightcone {

Damage damage_of(PartKind kind) {
  if (is_node_group(kind)) return Damage::all;
  if (kind == PartKind::node) return Damage::node;
  return kind == PartKind::gpu ? Damage::gpu : Damage::software;
}

double CheckpointTier::takes_one_in(Seconds cycle) const {
  return every * (one_at_a_time ? std::max(1.0, std::ceil(write / (every * cycle))) : 1);
}

Seconds CheckpointPolicy::pause_at(Seconds training_time) const {
  Seconds most = snapshot;
  for (const CheckpointTier& tier : tiers) most += tier.delay / tier.every;
  Seconds sum = snapshot;
  for (const CheckpointTier& tier : tiers) sum += tier.delay / tier.takes_one_in(training_time + most);
  return sum;
}

CheckpointPolicy CheckpointPolicy::for_share(double share) const {
  CheckpointPolicy shrunk = *this;
  shrunk.snapshot = std::max(snapshot, copy_time / share);
  for (CheckpointTier& tier : shrunk.tiers) {
    if (tier.node_time / share <= tier.load) continue;
    const double factor = tier.node_time / share / tier.load;
    for (Seconds* time : {&tier.write, &tier.idle_write, &tier.load, &tier.delay}) *time *= factor;
  }
  shrunk.set_interval(interval);
  return shrunk;
}

void CheckpointPolicy::set_interval(Seconds training_time) {
  interval = training_time;
  pause = pause_at(training_time);
}

CheckpointSpec::CheckpointSpec(const Settings& settings) : settings_(settings) {
  const Settings usual = settings.catalogue("checkpoints");
  const Settings tiers = settings.table("tiers");
  for (const std::string& name : usual.keys()) {
    if (!usual.need(name).is_table() || !tiers.find(name)) continue;
    const Settings tier = tiers.table(name);
    const auto value = [&](const char* key) { return tier.get(key, usual.table(name).need(key).text()); };
    tiers_.push_back({value("rate").rate(), usual.table(name).need("rate_of").choice<bool>({"node", "site"}),
                      value("survives").choice<Damage>({"software", "gpu", "node", "all"}),
                      tier.get("every", 1).count(1, 1'000'000)});
    if (const auto place = usual.table(name).find("place"))
      tiers_.back().place = place->choice<TierPlace>({"next-node", "across-fabric"});
    tier.finish();
  }
  tiers.finish();

  if (const Value interval = settings.get("interval", "optimal"); !interval.is("optimal"))
    interval_ = interval.time(Zero::refused);
  if (tiers_.empty()) {
    settings.get("pause", "10 s");
    settings.get("persist", "60 s");
  }
  if (const auto pause = settings.find("pause")) pause_ = pause->time();
  if (const auto persist = settings.find("persist")) persist_ = persist->time();
  if (const auto size = settings.find("size")) size_ = size->bytes();
  snapshot_rate_ = settings.find("snapshot_rate").value_or(usual.need("snapshot_rate")).rate();
  least_pause_ = settings.find("least_pause").value_or(usual.need("least_pause")).time();
  if (const auto priority = settings.find("traffic_class")) priority_ = priority->count(0, lowest_priority);
  settings.finish();
}

bool CheckpointSpec::has_traffic() const {
  return std::ranges::any_of(tiers_, [](const Tier& tier) { return tier.place.has_value(); });
}

CheckpointPolicy CheckpointSpec::resolve(const Writers& writers) const {
  CheckpointPolicy policy{interval_.value_or(Seconds{}), {}, {}, size_ ? size_ : writers.model_state};
  if (!policy.size && !tiers_.empty())
    settings_.refuse("tiers need a size, since a measured job has no model to give one");
  const Bytes size = policy.size.value_or(Bytes{});
  if (!pause_) policy.copy_time = size / writers.gpus / snapshot_rate_;
  policy.pause = policy.snapshot = pause_.value_or(std::max(least_pause_, policy.copy_time));
  policy.node_share = size / writers.nodes;
  policy.priority = priority_;
  for (const Tier& tier : tiers_) {
    const Seconds time = size / (tier.of_site ? writers.sites : writers.nodes) / tier.rate;
    policy.tiers.push_back(
        {time, time, tier.survives, tier.every, true, time, {}, tier.place, tier.of_site ? Seconds{} : time});
  }
  if (tiers_.empty()) policy.tiers.push_back({persist_, {}, Damage::all, 1, false, persist_});
  return policy;
}

}  // namespace lightcone
