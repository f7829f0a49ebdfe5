// Builds the program of one training step from the plans of its pipeline stages.
#include "workload/training_step.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <optional>

#include "collectives/send.hpp"
#include "workload/exchange_planner.hpp"
#include "workload/stage_plan.hpp"

namespace lightcone {
namespace {

/// Names a channel by the rank groups that run its collectives: those of one stage, in some pipelines of a worker.
struct ChannelPlace {
  Slot slot;
  std::uint32_t worker;
  std::uint32_t stage;
  std::uint32_t first_pipeline;
  std::uint32_t pipelines;
};

/// Plans the collectives of any channel. It owns all that it reads, so that a program can keep it for later.
struct ChannelPlanner {
  TrainingSpec spec;
  RankGrid grid;
  Fabric fabric;
  /// Their scripts have been moved to the program.
  std::vector<StagePlan> stages;

  const std::vector<Exchanges>& operations(std::uint32_t stage, Slot slot) const {
    if (slot == data_slot) return stages[stage].data_operations;
    return slot == expert_slot ? stages[stage].expert_operations : stages[stage].rank_group_operations;
  }

  ChannelPlan plan(const ChannelPlace& place) const {
    const auto groups_of = [&](Axis axis) {
      return grid.groups(axis, place.worker, place.stage, place.first_pipeline, place.pipelines);
    };
    ChannelPlan plan;
    ExchangePlanner planner(spec, fabric, groups_of, plan.patterns);
    for (const Exchanges& exchanges : operations(place.stage, place.slot)) {
      Schedule& schedule = plan.operations.emplace_back();
      for (const Exchange& exchange : exchanges)
        std::ranges::copy(planner.schedule(exchange), std::back_inserter(schedule));
    }
    return plan;
  }
};

/// A channel with no operations is left out, since no script refers to it.
class StepBuilder {
 public:
  StepBuilder(const TrainingSpec& spec, const RankGrid& grid, const Fabric& fabric)
      : spec_(spec),
        grid_(grid),
        fabric_(fabric),
        links_(links_between_stages(spec, grid)),
        planner_(std::make_shared<ChannelPlanner>(ChannelPlanner{spec, grid, fabric, {}})),
        shared_plans_(std::size_t{spec.pp} * slots * fabric.cluster().gpus_per_node) {}

  Program build(double clock) && {
    GpuModel gpu = fabric_.cluster().gpu;
    gpu.peak_flops *= clock;
    for (std::uint32_t stage = 0; stage < spec_.pp; ++stage) {
      StagePlan& plan = planner_->stages.emplace_back(plan_stage(spec_, grid_, gpu, stage));
      for (const Instruction& instruction : plan.script) used_slots_ = std::max(used_slots_, instruction.slot + 1U);
      scripts_.push_back(program_.add_script(std::move(plan.script)));
    }
    for (worker_ = 0; worker_ < fabric_.cluster().workers(); ++worker_) {
      std::vector<Channels> channels(spec_.pp);
      for (std::uint32_t stage = 0; stage < spec_.pp; ++stage) {
        const std::uint32_t first = grid_.first_holder(stage);
        channels[stage][data_slot] = first < stage ? channels[first][data_slot]
                                                   : add_deferred({data_slot, worker_, stage, 0, grid_.pipelines()});
      }
      for (std::uint32_t pipeline = 0; pipeline < grid_.pipelines(); ++pipeline) add_pipeline(pipeline, channels);
    }
    return std::move(program_);
  }

 private:
  /// An actor's channel in each slot.
  using Channels = std::array<ChannelId, slots>;

  /// A plan, and the node for which it was made.
  struct SharedPlan {
    PlanId plan;
    NodeId node;
  };

  /// Adds a channel whose plan depends on where in the fabric it lies, and so is left to whoever runs it.
  ChannelId add_deferred(const ChannelPlace& place) {
    if (planner_->operations(place.stage, place.slot).empty()) return {};
    return program_.add_channel_from(program_.defer_plan([planner = planner_, place] { return planner->plan(place); }));
  }

  /// Adds a channel that differs only by a shift from the others in this slot of the stage, if their rank groups start
  /// at the same GPU of a node. `make()` is called for the first of them.
  template <class Make>
  ChannelId add_shared(std::uint32_t stage, Slot slot, GpuId first, const Make& make) {
    const std::uint32_t per_node = fabric_.cluster().gpus_per_node;
    const NodeId node = fabric_.cluster().node_of(first);
    std::optional<SharedPlan>& shared = shared_plans_[(((stage * slots) + slot) * per_node) + (first.index % per_node)];
    if (!shared) shared = {program_.add_plan(make()), node};
    const std::uint32_t nodes = node - shared->node;
    return program_.add_channel_from(shared->plan, {nodes * per_node, nodes * fabric_.spec().all_nics_per_node()});
  }

  /// Adds one of a rank group's own channels. A rank group inside one scale-up domain never uses the network.
  ChannelId add_own(std::uint32_t stage, std::uint32_t pipeline, Slot slot) {
    if (planner_->operations(stage, slot).empty()) return {};
    const Cluster& cluster = fabric_.cluster();
    const IdRange<GpuId> gpus = grid_.rank_group(worker_, pipeline, stage);
    const ChannelPlace place{slot, worker_, stage, pipeline, 1};
    if (cluster.domain_of(gpus.first) != cluster.domain_of(gpus[gpus.count - 1])) return add_deferred(place);
    return add_shared(stage, slot, gpus.first, [&] { return planner_->plan(place); });
  }

  ChannelId add_sends(const StageLink& link, std::uint32_t pipeline) {
    const IdRange<GpuId> from = grid_.rank_group(worker_, pipeline, link.from);
    return add_shared(link.from, link.out, from.first, [&] {
      return plan_sends(fabric_, from, grid_.rank_group(worker_, pipeline, link.to).first, link.size);
    });
  }

  /// `channels` holds each stage's data channel, and its other slots are overwritten.
  void add_pipeline(std::uint32_t pipeline, std::vector<Channels>& channels) {
    // The order of the channels is part of the ECMP hash, and has each stage's links after its own channels.
    auto link = links_.begin();
    for (std::uint32_t stage = 0; stage < spec_.pp; ++stage) {
      for (const Slot slot : {rank_group_slot, expert_slot}) channels[stage][slot] = add_own(stage, pipeline, slot);
      for (; link != links_.end() && (link->out != forward_out || link->from == stage); ++link)
        channels[link->from][link->out] = channels[link->to][link->in] = add_sends(*link, pipeline);
    }
    for (std::uint32_t stage = 0; stage < spec_.pp; ++stage) {
      program_.add_actor({scripts_[stage], grid_.rank_group(worker_, pipeline, stage),
                          std::vector(channels[stage].begin(), channels[stage].begin() + used_slots_),
                          grid_.rank_group_gpus() / spec_.tp});
    }
  }

  const TrainingSpec& spec_;
  const RankGrid& grid_;
  const Fabric& fabric_;
  std::vector<StageLink> links_;
  std::shared_ptr<ChannelPlanner> planner_;
  /// These are listed by stage, by slot, and by the place in its node of the rank group's first GPU.
  std::vector<std::optional<SharedPlan>> shared_plans_;
  Program program_;
  std::vector<ScriptId> scripts_;  // has an entry for each stage
  std::uint32_t used_slots_ = 0;   // no script names a later slot
  std::uint32_t worker_ = 0;       // the worker that is being built
};

}  // namespace

Program training_step(const TrainingSpec& spec, const RankGrid& grid, const Fabric& fabric, double clock) {
  return StepBuilder(spec, grid, fabric).build(clock);
}

}  // namespace lightcone
