#pragma once

#include <optional>
#include <variant>

#include "network/outcome.hpp"
#include "workload/memory_model.hpp"
#include "workload/node_choice.hpp"
#include "workload/replicas.hpp"
#include "workload/training_spec.hpp"

namespace lightcone {

struct MeasuredSpec {
  Seconds step_time;
  std::optional<std::uint32_t> nodes;  // in each site; by default all
};

/// [job], as far as it can be checked without a cluster.
struct JobSpec {
  Settings settings;
  NodeChoice nodes;
  std::variant<TrainingSpec, MeasuredSpec> kind;

  std::uint64_t gpus_per_site(const Cluster& cluster) const;
};

JobSpec read_job(const Settings& job);

/// What is known only of a job that has a model.
struct ModelFacts {
  double parameters;
  Bytes gradients;  // of all parameters,
  Bytes state;      // and their weights with the optimizer's state
  double tokens_per_step;
  double flops_per_step;
  double peak_flops;  // of one GPU, at the job's precision
  MemoryUse memory;
  std::optional<Seconds> measured_step;  // of the healthy job, to which all simulated times are scaled
};

/// A job, written for each site's first nodes, and placed on its hosts.
struct Job {
  Program step;
  std::uint32_t nodes_per_site;
  std::uint32_t gpus;
  std::optional<ModelFacts> model;
  Placement placement;
  Replicas replicas;
};

/// Refuses a job that does not divide, or does not fit the cluster or its GPUs' memory.
Job place_job(const JobSpec& spec, const Fabric& fabric, std::uint64_t seed);

/// When the last actor of each site is done with a step.
std::vector<Seconds> site_step_times(const Job& job, const Cluster& cluster, const Outcome& outcome);

/// The parts of a step's time, by StepAccount, as means over the job's GPUs.
std::vector<Seconds> step_breakdown(const Outcome& outcome);

}  // namespace lightcone
