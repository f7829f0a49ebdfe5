#pragma once

#include "fabric/ids.hpp"
#include "lightcone/time.hpp"

namespace lightcone {

/// How compute times differ between GPUs and over time. Each factor is a pure function of the seed and its arguments.
class Stragglers {
 public:
  struct Law {
    double jitter = 0;          // the relative spread from one compute to the next
    double spread = 0;          // and from one GPU to the next, which lasts
    double throttle_share = 0;  // of its time, for which a GPU runs at
    double throttle_speed = 1;
    Seconds throttle_episode{1};
  };

  Stragglers() = default;
  Stragglers(const Law& law, std::uint64_t seed);

  /// Of the slowest of some GPUs. Each GPU's is lognormal, with a mean of 1.
  double lasting_slowness(IdRange<GpuId> gpus) const;

  /// The largest of `groups` lognormal factors, each with a mean of 1.
  double noise(std::uint32_t actor, std::uint32_t instruction, std::uint32_t groups) const;
  double least_noise() const { return least_noise_; }

  /// The mean slowness of some GPUs in lockstep over some `work`, once they have `done` so much. A GPU's work is cut
  /// into episodes, and each is throttled or not by itself.
  double throttling(IdRange<GpuId> gpus, Seconds done, Seconds work) const;

 private:
  Law law_;
  double log_jitter_ = 0;
  double least_noise_ = 1;  // eight deviations below the median, where the law is cut off
  std::uint64_t jitter_key_ = 0;
  std::uint64_t spread_key_ = 0;
  std::uint64_t throttle_key_ = 0;
};

}  // namespace lightcone
