// Turns a tier's writes into flows from every node, and runs them alone and beside a step.
#include "campaign/control/checkpoint_traffic.hpp"

#include <algorithm>

#include "flow/flow_model.hpp"
#include "workload/scheduler/allocation.hpp"

namespace lightcone {
namespace {

/// A write that keeps the NICs busy for less than this share of a step is taken not to meet the step's traffic.
constexpr double negligible_share = 1e-3;
/// Only so much of a long write is simulated as would last this many steps. The first step stands for all.
constexpr double simulated_steps = 4;
/// A write that must yield to the step is taken to get at least this share of its rate.
constexpr double least_progress = 0.01;

/// Each node sends `bytes` to a tier's place, evenly over its NICs, and takes at least `time` for it.
struct Write {
  TierPlace place;
  Bytes bytes;
  Seconds time;
};

Seconds time_on_wire(const Fabric& fabric, Bytes of_node) {
  Rate of_nic;
  for (const CableId cable : fabric.inventory().cables_of(NicId{0})) of_nic += fabric.tier_of(cable).payload_rate;
  return of_node / (of_nic * fabric.spec().nics_per_node);
}

/// The last site of a group, which stands for all. Its actors come last in the step, so those of a write follow them.
class LastSite {
 public:
  LastSite(const Fabric& fabric, const HealthyStep& step, std::uint8_t priority)
      : fabric_(fabric),
        step_(step),
        first_shard_(step.job.workers - fabric.cluster().workers_per_site),
        priority_(priority) {}

  /// Returns the time of the first of these writes, which all begin together while the job stands still.
  Seconds idle_time(std::span<const Write> writes) const {
    Program program;
    const IdRange<ActorId> first = program.append(program_of(writes.front()));
    for (const Write& other : writes.subspan(1)) program.append(program_of(other));
    // A worker of one node has no other to send to, so only its own NICs limit it.
    const Seconds sent =
        first.count > 0 ? last_finish(run(program, {}), first) : time_on_wire(fabric_, writes.front().bytes);
    return std::max(writes.front().time, sent);
  }

  /// The time of a write while the job trains, and the time by which it delays the steps.
  struct Beside {
    Seconds time;
    Seconds delay;
  };

  Beside beside_steps(const Write& write) const {
    const Job& job = step_.job;
    if (!job.has_traffic()) return {write.time, {}};
    const Seconds healthy = std::ranges::max(std::span(step_.by_worker).subspan(first_shard_));
    if (time_on_wire(fabric_, write.bytes) < negligible_share * healthy) return {write.time, {}};

    const double share = std::min(1.0, simulated_steps * healthy / write.time);
    Program program = job.step;
    const IdRange<ActorId> trainers = job.actors_of(first_shard_, fabric_.cluster().workers_per_site);
    const IdRange<ActorId> writers = program.append(program_of({write.place, write.bytes * share, write.time * share}));
    const Outcome outcome = run(program, IdRange<ActorId>{trainers.first, trainers.count + writers.count});
    const Seconds step = std::max(healthy, last_finish(outcome, trainers));
    const Seconds written = std::max(share * write.time, last_finish(outcome, writers));
    if (written <= step) return {written / share, (step - healthy) / share};
    // What was left when the step ended ran at its idle rate, which tells how much one step lets through.
    const Seconds progress = std::max((share * write.time) - (written - step), least_progress * healthy);
    const double steps = std::max(1.0, write.time / progress);
    return {steps * step, steps * (step - healthy)};
  }

 private:
  Outcome run(const Program& program, std::optional<IdRange<ActorId>> only_actors) const {
    return simulate_flows(Team(), program, fabric_, step_.job.placement, {}, {.only_actors = only_actors});
  }

  static Seconds last_finish(const Outcome& outcome, IdRange<ActorId> actors) {
    Seconds last{};
    for (const ActorId actor : actors) last = std::max(last, outcome.finishes[actor]);
    return last;
  }

  /// Gives each node an actor and a channel of its own, so that a busy link holds up only the nodes that use it.
  Program program_of(const Write& write) const {
    const Allocation allocation(fabric_.cluster(), step_.job);
    const std::uint32_t nics = fabric_.spec().nics_per_node;
    Program program;
    const ScriptId script = program.add_script({{.kind = Instruction::Kind::call}});
    for (std::uint32_t shard = first_shard_; shard < step_.job.workers; ++shard) {
      const IdRange<NodeId> homes = allocation.homes_of(shard);
      const std::uint32_t hop = write.place == TierPlace::next_node ? 1 : homes.count / 2;
      for (std::uint32_t place = 0; homes.count > 1 && place < homes.count; ++place) {
        Pattern pattern{.most_rate = write.bytes / nics / write.time};
        for (std::uint32_t nic = 0; nic < nics; ++nic) {
          const NicId from = fabric_.nics_of(homes[place])[nic];
          const NicId to = fabric_.nics_of(homes[(place + hop) % homes.count])[nic];
          pattern.transfers.push_back({fabric_.gpu_of(from), fabric_.gpu_of(to), from, to, true});
        }
        const ChannelId channel = program.add_channel({pattern}, {{Phase{{0}, write.bytes / nics}}}, priority_);
        program.add_actor({script, {fabric_.cluster().gpus_of(homes[place]).first, 0}, {channel}});
      }
    }
    return program;
  }

  const Fabric& fabric_;
  const HealthyStep& step_;
  std::uint32_t first_shard_;
  std::uint8_t priority_;
};

}  // namespace

std::vector<CheckpointTier> CheckpointTraffic::timed_tiers(std::uint32_t group, const CheckpointPolicy& policy) const {
  std::vector<double> key{1.0 * group, policy.node_share.value, 1.0 * policy.priority};
  for (const CheckpointTier& tier : policy.tiers)
    key.insert(key.end(), {tier.place ? static_cast<double>(*tier.place) : -1, tier.write.count(), 1.0 * tier.every});
  std::vector<CheckpointTier> tiers = policy.tiers;
  if (std::ranges::none_of(tiers, [](const CheckpointTier& tier) { return tier.place.has_value(); })) return tiers;

  const std::scoped_lock lock(mutex_);
  auto found = known_.find(key);
  if (found == known_.end()) found = known_.emplace(key, simulate(group, policy)).first;
  for (std::size_t index = 0; index < tiers.size(); ++index) {
    CheckpointTier& tier = tiers[index];
    const Times& times = found->second[index];
    tier.write = times.write;
    tier.idle_write = times.idle_write;
    tier.load = times.load;
    tier.delay = times.delay;
    if (!tier.place) continue;
    const Seconds on_wire = std::min(tier.load, time_on_wire(groups_[group].fabric, policy.node_share));
    tier.node_time = tier.node_time > Seconds{} ? tier.load : on_wire;
  }
  return tiers;
}

/// A load is one tier's traffic alone. A write shares the NICs with those of the tiers whose turn always comes with its
/// own, and keeps the pace that this leaves it when it runs beside the steps.
std::vector<CheckpointTraffic::Times> CheckpointTraffic::simulate(std::uint32_t group,
                                                                  const CheckpointPolicy& policy) const {
  const LastSite site(groups_[group].fabric, steps_[group], policy.priority);
  const auto write_of = [&](const CheckpointTier& tier) { return Write{*tier.place, policy.node_share, tier.write}; };
  std::vector<Times> all;
  for (const CheckpointTier& tier : policy.tiers) {
    if (!tier.place || tier.write == Seconds{}) {
      all.push_back({tier.write, tier.idle_write, tier.load, {}});
      continue;
    }
    std::vector<Write> writes{write_of(tier)};
    const Seconds load = site.idle_time(writes);
    for (const CheckpointTier& other : policy.tiers) {
      if (&other != &tier && other.place && tier.every % other.every == 0) writes.push_back(write_of(other));
    }
    const Seconds idle_write = writes.size() > 1 ? site.idle_time(writes) : load;
    const auto [write, delay] = site.beside_steps({*tier.place, policy.node_share, idle_write});
    all.push_back({write, idle_write, load, delay});
  }
  return all;
}

}  // namespace lightcone
