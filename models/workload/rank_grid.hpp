#pragma once

#include <array>

#include "fabric/cluster.hpp"
#include "workload/training_spec.hpp"

namespace lightcone {

/// The ways in which the ranks of a stage form groups. Data-parallel ranks `shard` one copy of the weights' state
/// among them, and the `copies` then agree. Routed experts have such groups of their own.
enum class Axis : std::uint8_t { tensor, context, expert, expert_tensor, shards, copies, expert_shards, expert_copies };
inline constexpr std::size_t axes = 8;

/// Which GPU has which rank.
///
/// A stage's ranks in a worker are numbered by tensor rank, then context rank, then replica; for experts, by
/// expert-tensor rank and then expert rank. A **cell** is the fewest consecutive ranks that hold whole groups of those
/// four kinds. They meet in every layer, and so run in lockstep. Under ZeRO-3 all ranks do, and a cell grows to a node.
///
/// By default a worker's GPUs are filled by cell, then stage, then pipeline. That keeps a pipeline within a region,
/// and lets the long data-parallel collectives cross.
class RankGrid {
 public:
  /// Refuses a layout that does not divide, or needs more GPUs than there are. `job` is where it was written.
  RankGrid(const TrainingSpec& spec, const Cluster& cluster, const Settings& job);

  std::uint32_t size(Axis axis) const { return shapes_[static_cast<std::size_t>(axis)].size; }
  std::uint32_t cell_gpus() const { return cell_gpus_; }

  /// In each worker. A pipeline has one cell for each stage.
  std::uint32_t pipelines() const { return pipelines_; }

  /// The scale-up domains that an expert-parallel group spans, if it has several ranks in each. Otherwise 1.
  std::uint32_t expert_domains() const { return expert_domains_; }

  /// Of a GPU's parameters, those whose state it keeps.
  double shard_of(Weights weights) const {
    return (weights.common / size(Axis::shards)) + (weights.routed / size(Axis::expert_shards));
  }

  IdRange<GpuId> cell(std::uint32_t worker, std::uint32_t pipeline, std::uint32_t stage) const;

  /// The groups along an axis, in the cells of `count` pipelines from `first`.
  std::vector<Group> groups(Axis axis, std::uint32_t worker, std::uint32_t stage, std::uint32_t first,
                            std::uint32_t count) const;

 private:
  struct Shape {
    std::uint32_t stride;
    std::uint32_t size;
  };

  std::array<Shape, axes> shapes_{};
  std::uint32_t cell_gpus_ = 0;
  std::uint32_t pipelines_ = 0;
  std::uint32_t expert_domains_ = 1;
  std::uint32_t stages_;
  std::uint32_t site_gpus_;
  std::uint32_t workers_per_site_;
  bool stages_outermost_;
};

}  // namespace lightcone
