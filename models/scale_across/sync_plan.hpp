#pragma once

#include "scale_across/long_haul_flows.hpp"
#include "scale_across/scale_across.hpp"

namespace lightcone {

/// Alike sites, with their part of the job.
struct StaffedSites {
  const Fabric& fabric;
  const Job& job;
};

/// How one job's workers keep their models together.
class SyncPlan {
 public:
  /// Refuses a quorum that exceeds the workers, and DiLoCo with no payload.
  SyncPlan(const ScaleAcross& spec, std::span<const StaffedSites> groups);

  /// A lone worker has nothing to sync, and counts as synchronous.
  const SyncMethod& method() const { return method_; }
  const ScaleAcross& spec() const { return *spec_; }
  const std::vector<std::uint32_t>& worker_sites() const { return worker_sites_; }
  /// What it sends of the whole model, where it sends anything.
  std::optional<Bytes> sent() const { return sent_; }
  /// The share by which the quality table lengthens the run, if one applies.
  std::optional<double> extra_tokens() const { return extra_tokens_; }

  LongHaulFlows flows_during(std::span<const Outage* const> outages) const;
  /// With every route so many times as fast, and gateways to match unless the scenario fixes them.
  LongHaulFlows scaled_flows(double factor) const;

  /// One fragment, between the workers at these sites.
  Haul round(LongHaulFlows& flows, std::span<const std::uint32_t> sites) const;
  /// The whole model, uncompressed.
  Haul fetch(LongHaulFlows& flows, std::uint32_t from_site, std::uint32_t to_site) const;
  /// Of all workers, with nothing broken.
  const Haul& healthy_round() const { return healthy_round_; }
  Seconds all_reduce() const { return method_.fragments * healthy_round_.time; }

  /// What is left of a round when its last step ends. The model's last layer cannot go sooner, and that wait is
  /// spread over the fragments.
  Seconds after_overlap(Seconds round, Seconds step) const;
  /// What each step waits on average, with no faults.
  Seconds exposed(Seconds round, Seconds step) const;
  Seconds exposed(Seconds step) const { return exposed(healthy_round_.time, step); }

  /// The share of a time for which a route's busier direction has carried a haul, at its healthy rate.
  double use_of(RouteId route, const Haul& haul, Seconds time) const;
  double busiest_use(const Haul& haul, Seconds time) const;

 private:
  void choose_payload(const Job& job);
  std::vector<Gateways> find_gateways(double factor) const;

  const ScaleAcross* spec_;
  std::vector<StaffedSites> groups_;
  SyncMethod method_;
  std::vector<std::uint32_t> worker_sites_;
  Bytes whole_;
  std::optional<Bytes> sent_;
  double layers_ = std::numeric_limits<double>::infinity();
  std::optional<double> extra_tokens_;
  std::vector<Gateways> gateways_;  // by site
  Haul healthy_round_;
};

}  // namespace lightcone
