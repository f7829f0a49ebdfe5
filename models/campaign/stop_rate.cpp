#include "campaign/stop_rate.hpp"

#include <algorithm>

#include "campaign/cluster_state.hpp"

namespace lightcone {
namespace {

class StopTest {
 public:
  StopTest(const Fabric& fabric, const Job& job, const RecoveryPolicy& recovery)
      : fabric_(fabric), recovery_(recovery), state_(fabric, job) {}

  /// For a fault that outlasts the timeout.
  bool is_fatal(Part part) const {
    const bool hits_all = part.kind == PartKind::job || part.kind == PartKind::site || part.kind == PartKind::rail;
    if (is_network(part.kind) && recovery_.stops_on_link_fault) return true;
    if (recovery_.elastic && !hits_all) return false;
    return is_network(part.kind) ? cuts_off_a_node(part) : state_.job_uses(part);
  }

  /// How many crews a fatal fault stops.
  double crews_hit(PartKind kind) const {
    const bool hits_all =
        kind == PartKind::site || kind == PartKind::rail || (is_network(kind) && recovery_.stops_on_link_fault);
    return hits_all ? fabric_.cluster().workers_per_site : 1;
  }

  /// Of the faults of some part that last as this law has it, those that are not over before the job notices.
  double share_felt(PartKind kind, const TimeLaw& outage) const {
    if (!is_network(kind) || recovery_.stops_on_link_fault) return 1;
    constexpr int draws = 10'000;
    RandomStream random(0, 0, 0);
    int longer = 0;
    for (int draw = 0; draw < draws; ++draw) longer += outage.draw(random) >= recovery_.transport_timeout ? 1 : 0;
    return 1.0 * longer / draws;
  }

 private:
  bool cuts_off_a_node(Part part) const {
    std::vector<CableId> cables = footprint_of(fabric_, {part}).cables;
    std::ranges::sort(cables);
    const auto is_cut = [&](NicId nic) {
      return std::ranges::all_of(fabric_.inventory().cables_of(nic),
                                 [&](CableId own) { return std::ranges::binary_search(cables, own); });
    };
    return std::ranges::any_of(cables, [&](CableId cable) {
      const End lower = fabric_.inventory().cables[cable].lower;
      if (lower.kind != End::nic || !state_.job_node_on(fabric_.node_of({lower.index}))) return false;
      std::uint32_t lost = 0;
      for (const NicId nic : fabric_.nics_of(fabric_.node_of({lower.index}))) lost += is_cut(nic) ? 1 : 0;
      return lost > fabric_.spec().dispensable_nics();
    });
  }

  const Fabric& fabric_;
  const RecoveryPolicy& recovery_;
  ClusterState state_;
};

}  // namespace

double stops_per_second(const Fabric& fabric, const Job& job, const Hazards::OfGroup& hazards,
                        const RecoveryPolicy& recovery, Seconds horizon) {
  const StopTest test(fabric, job, recovery);
  const FailureClocks& clocks = hazards.clocks;
  double stops = 0;
  for (std::uint32_t number = 0; number < clocks.causes().size(); ++number) {
    const Cause& cause = clocks.causes()[number];
    const bool degrades = cause.effect == Effect::degradation;
    if (!degrades && cause.capacities.front() > 0) continue;
    const double unnoticed = degrades && recovery.telemetry ? 1 - recovery.telemetry->coverage : 1;
    const double share = unnoticed * test.crews_hit(cause.part) * test.share_felt(cause.part, cause.repair);
    for (Part part{cause.part, 0}; share > 0 && part.index < count_parts(fabric, part.kind); ++part.index) {
      if (test.is_fatal(part)) stops += share * clocks.faults_per_second(number, part.index);
    }
  }
  for (const ScriptedFault& fault : hazards.scripted) {
    const Part part = fault.impairment.part;
    const bool felt = !is_network(part.kind) || fault.duration >= recovery.transport_timeout;
    if (fault.recorded && fault.at < horizon && felt && test.is_fatal(part))
      stops += test.crews_hit(part.kind) / horizon.count();
  }
  return stops / fabric.cluster().workers();
}

}  // namespace lightcone
