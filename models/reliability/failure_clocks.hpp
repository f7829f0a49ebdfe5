#pragma once

#include <vector>

#include "reliability/cause.hpp"

namespace lightcone {

/// When parts fail. For each cause, each part lives an exponential time, is repaired, and starts a new life.
///
/// A life is a pure function of seed, replica, cause name, part and life number. So no clock depends on the job, and
/// two designs see the same faults wherever they have the same parts.
class FailureClocks {
 public:
  struct Life {
    std::uint32_t cause;
    Part part;
    std::uint32_t number;
  };

  struct Fate {
    Seconds lifetime;
    Seconds repair;
  };

  FailureClocks(const Fabric& fabric, std::vector<Cause> causes, std::uint32_t job_gpus_per_site, std::uint64_t seed);

  const std::vector<Cause>& causes() const { return causes_; }
  Fate fate_of(const Life& life, std::uint32_t replica) const;

  /// Those first lives of a region's parts whose lifetime is at least `from`, and less than `until`.
  std::vector<Life> first_lives(RegionId region, std::uint32_t replica, Seconds from, Seconds until) const;

  std::size_t clocks_in(RegionId region) const;

  /// Of one cause in the long run: over all parts, or of one.
  double faults_per_second(std::uint32_t cause) const;
  double faults_per_second(std::uint32_t cause, std::uint32_t index) const;

 private:
  struct Member {
    std::uint64_t key;
    std::uint32_t index;
  };

  const std::vector<Member>& members(RegionId region, PartKind kind) const {
    return members_[static_cast<std::size_t>(kind)][region];
  }
  double rate_of(std::uint32_t cause, std::uint32_t index) const;

  const Fabric& fabric_;
  std::vector<Cause> causes_;
  std::vector<std::uint64_t> keys_;                        // of each cause's streams
  std::vector<std::vector<std::vector<Member>>> members_;  // by kind and region
};

}  // namespace lightcone
