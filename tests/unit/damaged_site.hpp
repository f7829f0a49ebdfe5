// Defines small sites of many shapes, and a fixture that makes random faults, repairs and moves in them.

#pragma once

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <map>
#include <string>
#include <tuple>
#include <utility>

#include "flow/flow_model.hpp"
#include "step/estimate/step_estimate.hpp"
#include "step/exact_step.hpp"
#include "support.hpp"
#include "workload/scheduler/allocation.hpp"
#include "workload/scheduler/scheduler.hpp"

namespace lightcone {

/// The job takes 64 nodes, and 8 are spares.
inline constexpr std::string_view damaged_scenario = R"(
cluster.nodes = 72
[job]
model = "llama3-70b"
sequence_length = 4096
global_batch = 128
tp = 8
pp = 4
dp = 16
)";

struct Shape {
  Overrides keys;
  /// This is the smallest kind of part whose loss can cut a path.
  PartKind fragile = PartKind::link;
};

/// Returns a shape with a job of 16 nodes, and 8 spares.
inline Shape small(Overrides keys, PartKind fragile = PartKind::link) {
  keys.insert(keys.end(), {"cluster.nodes=24", "job={model='llama3-8b', global_batch=32, pp=2, dp=8}"});
  return {std::move(keys), fragile};
}

/// Returns a small shape whose job has experts.
inline Shape experts(Overrides keys) {
  keys.insert(keys.begin(), {"cluster.nodes=24", "job={tp=1, global_batch=256, sequence_length=2048}",
                             "job.model={base='llama3-8b', layers=8, experts=128, top_k=2, expert_ffn=1024}"});
  return {std::move(keys)};
}

/// A cable schedule, in a file that lasts as long as this object. It has three pods of eight nodes, each with a leaf
/// for each rail and four spines, and 16 core switches.
struct ThreePodsFile {
  ThreePodsFile() {
    std::ofstream file(path);
    file << "from,from port,to,rate\n";
    for (int nic = 0; nic < 192; ++nic)
      file << fmt::format("gpu{:02},mlx5_{},leaf{},400G\n", nic / 8, nic % 8, (nic / 64 * 8) + (nic % 8));
    for (int cable = 0; cable < 96; ++cable)
      file << fmt::format("leaf{},{},spine{},400G\n", cable / 4, 20 + (cable % 4), (cable / 32 * 4) + (cable % 4));
    for (int cable = 0; cable < 48; ++cable)
      file << fmt::format("spine{},{},core{},400G\n", cable / 4, 20 + (cable % 4), cable % 16);
  }
  ThreePodsFile(const ThreePodsFile&) = delete;
  ThreePodsFile& operator=(const ThreePodsFile&) = delete;
  ~ThreePodsFile() { std::remove(path.c_str()); }

  std::string path = fmt::format("{}three_pods_{}.csv", testing::TempDir(), getpid());
};

inline Shape shape_named(const std::string& name) {
  if (name == "from_file") {
    static const ThreePodsFile file;
    return small({fmt::format("fabric={{topology='file', file='{}', file_format='csv'}}", file.path)});
  }
  using enum PartKind;
  const std::string rails = "fabric={topology='rail-optimized', radix=16, oversubscription=[3]}";
  const std::string dragonfly = "fabric={topology='dragonfly-plus', radix=12, oversubscription=[1, 3]}";
  const std::string cubes = "fabric={topology='torus', dimensions=[4, 4, 12], ocs=true, link_rate='100 Gb/s'}";
  const std::string scattered = "job.placement=scattered";
  return std::map<std::string, Shape>{
      {"rails", {{"fabric={topology='rail-optimized', radix=32, oversubscription=[3]}"}}},
      {"pods", {{"fabric={radix=16, oversubscription=[1, 3]}"}}},
      {"interleaved",
       {{"fabric={topology='rail-optimized', radix=16, oversubscription=[1, 7]}", "job.jitter=0.02",
         "job={virtual_stages=2, fp32_gradients=false}"}}},
      {"sharded", small({rails, "job={framework='fsdp', zero_stage=3, gpu_spread=0.02}"})},
      {"scattered", small({"fabric={radix=16, oversubscription=[1, 3]}", scattered})},
      {"planes",
       small({rails, "fabric={planes=2, radix=[8, 16], oversubscription=[1], link_rate=['100 Gb/s', '200 Gb/s']}"},
             nic)},
      {"spare_rail", small({rails, "fabric={spare_rails=1, nics_per_node=1, radix=8}"}, network_switch)},
      {"rail_only", small({"fabric={topology='rail-only', radix=8, oversubscription=[3], nics_per_node=4}"})},
      {"optical_scale_up",
       small({rails, "cluster={scale_up_medium='dr8', scale_up_rate='1.6 Tb/s', scale_up_gpus=16}"})},
      {"dragonfly", small({dragonfly})},
      {"non_minimal", small({dragonfly, "fabric.non_minimal_routes=2", scattered})},
      {"torus", small({"fabric={topology='torus', dimensions=[8, 4, 6], link_rate='100 Gb/s'}"}, nic)},
      {"cubes", small({cubes}, nic)},
      {"scattered_cubes", small({cubes, scattered}, nic)},
      {"wide", small({"fabric={radix=64, oversubscription=[3]}"})},
      {"racks", small({"fabric={topology='rail-only', radix=8, nics_per_node=4}", "cluster.scale_up_gpus=16"})},
      {"experts", experts({rails, "job={pp=2, dp=64, ep=32, expert_overlap=true}"})},
      {"all_to_all", experts({"fabric={radix=32, oversubscription=[3]}", "job={pp=1, dp=128, ep=128}"})},
      {"dualpipe", experts({rails, "job={pp=4, dp=32, ep=16, schedule='dualpipe'}"})},
  }
      .at(name);
}

inline DesignPoint design_with(Overrides keys, const std::string& routing) {
  keys.push_back("fabric.routing=" + routing);
  return design_of(damaged_scenario, keys);
}

inline Outcome healthy_step_of(const Fabric& fabric, const Job& job) {
  return simulate_flows(Team(), job.step, fabric, job.placement, {}, {.keep_uses = true});
}

/// Makes random changes to a site with one site shard. The parameters are the fabric's shape and its routing.
class DamagedSite : public testing::TestWithParam<std::tuple<std::string, std::string>> {
 protected:
  Impairment random_impairment(Dice& dice) const {
    const Fabric& fabric = design_.fabric;
    switch (dice.below(8)) {
      case 0: return {random_part(fabric, PartKind::node, dice)};
      case 1: return {random_part(fabric, PartKind::gpu, dice), 0.9F};
      case 2:
        return {
            random_part(fabric, fabric.inventory().switches.empty() ? PartKind::link : PartKind::network_switch, dice)};
      case 3: return {random_part(fabric, PartKind::link, dice), dice.one_of({0.25F, 0.5F})};
      case 4:
      case 5: return {random_part(fabric, shape_.fragile, dice)};
      default: return {random_part(fabric, PartKind::link, dice)};
    }
  }

  /// Adds a fault or repairs one. The job then restarts if it must, and sometimes if it need not.
  void change_something(Dice& dice) {
    if (dice.below(8) < broken_.size()) {
      repair(dice.below(broken_.size()));
    } else {
      impair(random_impairment(dice));
      // With no spare left, the job waits for the repair.
      if (broken_.back().is_crash() && !move_to_fit_nodes()) repair(broken_.size() - 1);
    }
    if (dice.chance(0.5)) restart();
  }

  void impair(const Impairment& impairment) {
    health_.add(broken_.emplace_back(impairment));
    if (!impairment.is_crash()) pending_.impairments.push_back({impairment, true});
  }

  void repair(std::size_t index) {
    health_.remove(broken_[index]);
    if (!broken_[index].is_crash()) pending_.impairments.push_back({broken_[index], false});
    broken_.erase(broken_.begin() + index);
  }

  void repair_everything() {
    while (!broken_.empty()) repair(0);
    restart();
  }

  /// Returns false, and moves nothing, if there are too few spares.
  bool move_to_fit_nodes() {
    const Fabric& fabric = design_.fabric;
    const Allocation allocation(fabric.cluster(), job_);
    const Scheduler scheduler(fabric, allocation, placement_, 0, unfit_nodes(fabric, health_, 0, CutOffRule::usual),
                              fabric.cluster().nodes_per_site);
    const MovePlan plan = scheduler.place(allocation.homes_of(0));
    if (!plan.complete) return false;
    for (const Placement::Move& move : plan.moves) placement_.move(pending_.moves.emplace_back(move));
    return true;
  }

  void restart() { ASSERT_TRUE(move_to_fit_nodes()); }
  double healthy() const { return healthy_.duration.count(); }

  /// Returns all that has happened since the last call.
  SiteChange take_change() { return std::exchange(pending_, {}); }

  /// Returns one change that leads from the healthy state straight to the present one.
  SiteChange change_from_healthy() const {
    SiteChange change{.moves = placement_.moves()};
    for (const Impairment& impairment : broken_) {
      if (!impairment.is_crash()) change.impairments.push_back({impairment});
    }
    return change;
  }

  static double time_after(StepTimer& timer, const SiteChange& change) {
    timer.apply(change);
    return timer.time(0).count();
  }

  Shape shape_ = shape_named(std::get<0>(GetParam()));
  DesignPoint design_ = design_with(shape_.keys, std::get<1>(GetParam()));
  Job job_ = design_.place_job();
  Outcome healthy_ = healthy_step_of(design_.fabric, job_);
  StepEstimate estimate_{Team(), design_.fabric, job_, healthy_};
  ExactStep exact_{Team(), design_.fabric, job_};
  Health health_{design_.fabric};
  Placement placement_ = job_.placement;
  SiteChange pending_;
  std::vector<Impairment> broken_;
};

inline std::string name_of_run(const testing::TestParamInfo<DamagedSite::ParamType>& run) {
  return std::get<0>(run.param) + "_" + std::get<1>(run.param);
}

/// Pairs each shape with each routing.
inline auto all_damaged_sites() {
  return testing::Combine(
      testing::Values("rails", "pods", "interleaved", "sharded", "scattered", "planes", "spare_rail", "rail_only",
                      "optical_scale_up", "dragonfly", "non_minimal", "torus", "cubes", "scattered_cubes", "wide",
                      "racks", "experts", "all_to_all", "dualpipe", "from_file"),
      testing::Values("ecmp", "adaptive"));
}

}  // namespace lightcone
