// Draws the factors by which some GPUs compute more slowly than others, and more slowly at some times.

#pragma once

#include "fabric/ids.hpp"
#include "lightcone/time.hpp"

namespace lightcone {

/// Each factor is a pure function of the seed and its arguments, so every rank finds the same.
class Stragglers {
 public:
  struct Law {
    /// This is the relative standard deviation from one compute to the next.
    double jitter = 0;
    /// This is the relative standard deviation from one GPU to the next, which lasts.
    double spread = 0;
    /// A GPU is throttled for this share of its time, and then runs at `throttle_speed` times its usual speed.
    double throttle_share = 0;
    double throttle_speed = 1;
    Seconds throttle_episode{1};
  };

  Stragglers() = default;
  Stragglers(const Law& law, std::uint64_t seed);

  /// Returns the lasting factor of the slowest of some GPUs. Each GPU's is lognormal, with a mean of 1.
  double lasting_slowness(IdRange<GpuId> gpus) const;

  /// Returns the jitter of one compute: the largest of `groups` lognormal factors, each with a mean of 1.
  double noise(std::uint32_t actor, std::uint32_t instruction, std::uint32_t groups) const;
  double least_noise() const { return least_noise_; }

  bool throttles() const { return law_.throttle_share > 0; }

  /// Returns the mean factor by which throttling stretches some `work` of GPUs in lockstep, after they have `done` so
  /// much. A GPU's work is cut into episodes, each of which is throttled or not independently of the others.
  double throttling(IdRange<GpuId> gpus, Seconds done, Seconds work) const;

 private:
  Law law_;
  double log_jitter_ = 0;
  /// The jitter is cut off at this factor, which is eight deviations below its median.
  double least_noise_ = 1;
  std::uint64_t jitter_key_ = 0;
  std::uint64_t spread_key_ = 0;
  std::uint64_t throttle_key_ = 0;
};

}  // namespace lightcone
