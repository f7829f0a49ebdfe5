#pragma once

#include <vector>

#include "fabric/fabric.hpp"
#include "reliability/cause.hpp"
#include "reliability/climate.hpp"

namespace lightcone {

/// When parts fail. For each cause, each part lives for a time, is repaired, and starts a new life.
///
/// A life's random numbers are a pure function of seed, replica, cause name, part and life number. So no clock depends
/// on the job, and two designs see the same faults wherever they have the same parts.
class FailureClocks {
 public:
  struct Life {
    std::uint32_t cause;
    Part part;
    std::uint32_t number;
    Seconds start{};
    bool original = true;  // the part has never been replaced
  };

  struct Fate {
    Seconds lifetime;
    Seconds repair;
    RandomStream random;  // for whatever else the fault needs
  };

  /// `horizon` is how long a campaign is expected to take.
  FailureClocks(const Fabric& fabric, std::vector<Cause> causes, const Climate& climate,
                std::uint32_t job_gpus_per_site, Seconds horizon, std::uint64_t seed);

  const std::vector<Cause>& causes() const { return causes_; }

  Fate fate_of(const Life& life, std::uint32_t replica) const;

  /// Those first lives of a region's parts whose lifetime is at least `from`, and less than `until`.
  std::vector<Life> first_lives(RegionId region, std::uint32_t replica, Seconds from, Seconds until) const;

  std::size_t clocks_in(RegionId region) const;

  /// Of one cause: over all parts, or of one. It is the mean over the horizon, or in the long run if a part is likely
  /// to fail within that.
  double faults_per_second(std::uint32_t cause) const;
  double faults_per_second(std::uint32_t cause, std::uint32_t index) const;

  /// Zero for a part that the cause does not strike.
  double rate_of(std::uint32_t cause, std::uint32_t index) const;

 private:
  struct Member {
    std::uint64_t key;
    std::uint32_t index;
  };

  /// Of one cause.
  struct Clock {
    std::uint64_t key;
    std::vector<Ageing> ageing;  // by tier of cables, and last for parts that have none
    std::vector<double> rates;   // the different ones that its parts have
  };

  const std::vector<Member>& members(RegionId region, PartKind kind) const {
    return members_[static_cast<std::size_t>(kind)][region];
  }

  void add_members(PartKind kind);
  const Ageing& ageing_of(std::uint32_t cause, std::uint32_t index) const;
  double frailty_of(const Life& life, std::uint32_t replica) const;
  double first_hazard(std::uint32_t cause, double rate, const Ageing& ageing, Seconds until) const;

  const Fabric& fabric_;
  std::vector<Cause> causes_;
  std::vector<Clock> clocks_;
  Seconds horizon_;
  std::vector<std::vector<std::vector<Member>>> members_;  // by kind and region
};

}  // namespace lightcone
