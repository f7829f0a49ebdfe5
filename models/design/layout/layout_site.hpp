// Gives a search the hardware of a group of sites, as jobs of different sizes find it.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "design/site_group.hpp"
#include "fabric/health.hpp"

namespace lightcone {

/// A fabric with no faults.
struct HealthyFabric {
  explicit HealthyFabric(const Fabric& given) : fabric(given), health(given) {}
  explicit HealthyFabric(FabricSpec spec) : own(std::in_place, std::move(spec)), fabric(*own), health(fabric) {}

  std::optional<Fabric> own;
  const Fabric& fabric;
  Health health;
};

/// Threads may share this. It builds each fabric when that is first asked for.
class LayoutSite {
 public:
  /// Says whether a search needs true bounds, or only estimates.
  enum class Needs : bool { bounds, estimates };

  struct Fabrics {
    std::shared_ptr<const HealthyFabric> real;
    /// This is the same hardware under adaptive routing, which no hash can beat. It may be `real` itself.
    std::shared_ptr<const HealthyFabric> spread;
  };

  explicit LayoutSite(const SiteGroup& group, Needs needs = Needs::bounds) : group_(group), needs_(needs) {}

  const SiteGroup& group() const { return group_; }
  const Cluster& cluster() const { return group_.fabric.cluster(); }
  Settings job_keys() const { return group_.settings.table("job"); }

  /// Returns the most GPUs that a job may have in all sites of the group.
  std::uint64_t most_gpus() const;

  /// Returns the fabric of a job with this many GPUs, which differs only if circuit switches build a slice for it.
  Fabrics fabrics(std::uint64_t gpus) const;

  /// Returns the share of their FLOP rate that the GPUs of such a job keep, or none if the power cap cannot feed them.
  std::optional<double> clock(std::uint64_t gpus) const;

  /// Places a job as a scenario with its layout would. Throws an InputError if that scenario would be refused.
  Job place(const TrainingSpec& spec, const Fabric& fabric) const;

 private:
  bool slices_for_job() const;
  /// Returns the GPUs of a site that the job's own slice must hold, or zero if all jobs have the same fabric.
  std::uint64_t slice_of(std::uint64_t gpus) const;

  const SiteGroup& group_;
  Needs needs_;
  bool slices_ = slices_for_job();

  mutable std::mutex mutex_;
  mutable std::deque<std::pair<std::uint64_t, Fabrics>> fabrics_;
  mutable std::map<std::uint64_t, std::optional<double>> clocks_;
};

}  // namespace lightcone
