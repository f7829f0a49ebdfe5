// This file draws the random times at which parts fail.

#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "fabric/fabric.hpp"
#include "reliability/cause.hpp"
#include "reliability/climate.hpp"
#include "reliability/part_choice.hpp"
#include "reliability/part_list.hpp"

namespace lightcone {

/// Decides when parts fail. For each cause, each part lives for a time, is repaired, and starts a new life.
///
/// A life's random numbers are a pure function of seed, replica, cause name, part and life number. So no clock depends
/// on the job, and two designs see the same faults wherever they have the same parts.
class FailureClocks {
 public:
  /// Identifies one life of one part, for one cause.
  struct Life {
    std::uint32_t cause;
    Part part;
    std::uint32_t number;
    Seconds start{};
    bool original = true;  // This is true if the part has never been replaced.

    /// Returns true for a life that ended before the run began.
    bool is_past() const { return number >= first_past_number; }
  };

  /// A life that ended this long `ago` when the run began.
  struct PastFault {
    Life life;
    Seconds ago;
  };

  /// The random outcome of a life: how long it lasts, and how long the repair then takes.
  struct LifeDraw {
    Seconds lifetime;
    Seconds repair;
    RandomStream random;  // Any further draws for the fault come from this stream.
  };

  /// `horizon` is how long a campaign is expected to take. `deliveries` is empty, or says when each node arrives.
  FailureClocks(const Fabric& fabric, std::vector<Cause> causes, const Climate& climate,
                std::uint32_t job_gpus_per_site, Seconds horizon, std::uint64_t seed,
                IdVector<NodeId, Seconds> deliveries = {});

  const std::vector<Cause>& causes() const { return causes_; }

  LifeDraw draw_life(const Life& life, std::uint32_t replica) const;

  /// Returns those first lives of a region's parts that end at `from` or later, and before `until`. A first life starts
  /// when its part is delivered.
  std::vector<Life> first_lives(RegionId region, std::uint32_t replica, Seconds from, Seconds until) const;

  /// Returns the faults of one cause within this `time` before the run, in no order. They come at a constant rate,
  /// which is the mean one of the run. The caller must drop those that find their part down already.
  std::vector<PastFault> past_faults(std::uint32_t cause, std::uint32_t replica, Seconds time) const;

  /// Returns a quick estimate of the rate of a cause's `past_faults`, which errs on the high side.
  double past_faults_per_second(std::uint32_t cause) const;

  /// Returns when a part arrives, which for one that belongs to no node is the start of the run.
  Seconds delivery_of(Part part) const;
  /// Returns the share of the job's GPUs for which a site has nodes at this time.
  double delivered_share(std::uint32_t site, Seconds time) const;

  /// Returns the number of pairs of a cause and a part in a region.
  std::size_t clocks_in(RegionId region) const;

  /// These return the rate of one cause's faults, summed over all parts or for the part with this `index`. It is the
  /// mean over the horizon, or the long-run mean if a part is likely to fail within the horizon.
  double faults_per_second(std::uint32_t cause) const;
  double faults_per_second(std::uint32_t cause, std::uint32_t index) const;

  /// Returns the mean number of repairs that one fault of a cause needs, which differs from 1 under a `nodes_share`.
  double repairs_per_fault(std::uint32_t cause) const;

  /// Returns one over a part's mean life in seconds, or zero if the cause does not strike that part.
  double rate_of(std::uint32_t cause, std::uint32_t index) const;

 private:
  static constexpr std::uint32_t first_past_number = std::uint32_t{1} << 31;

  /// A part of a `PartList` whose hazard is raised, by a bad lot or by a place that is a repeat offender.
  struct FrailPart {
    std::uint32_t place;
    double frailty;
  };
  /// Holds what all the parts that one cause strikes have in common.
  struct Clock {
    std::uint64_t key;
    PartChoice choice;
    std::vector<Ageing> ageing;  // There is one for each tier of cables, and a last one for parts in no tier.
    std::vector<double> rates;   // These are the distinct failure rates among the parts.
  };

  /// The parts of one kind, by region. They are listed when they are first needed, which is only in a campaign.
  struct Members {
    std::once_flag are_listed;
    std::vector<PartList> by_region;
  };

  const PartList& members(RegionId region, PartKind kind) const;

  class PastSearch;

  double medium_rate_of(Part part) const;
  double mean_rate(std::uint32_t cause, double rate, const Ageing& ageing, Seconds span) const;
  double highest_mean_rate(std::uint32_t cause, Seconds span) const;
  const Ageing& ageing_of(std::uint32_t cause, std::uint32_t index) const;
  double frailty_of(const Life& life, std::uint32_t replica) const;
  std::vector<FrailPart> frail_parts(std::uint32_t cause, const PartList::Expanded& parts, std::uint32_t replica) const;
  std::vector<std::uint32_t> may_fail(std::uint32_t cause, const PartList::Expanded& parts, std::uint32_t replica,
                                      double hazard) const;
  double first_hazard(std::uint32_t cause, double rate, const Ageing& ageing, Seconds until) const;

  const Fabric& fabric_;
  std::vector<Cause> causes_;
  std::vector<Clock> clocks_;
  Seconds horizon_;
  std::uint32_t job_gpus_per_site_;
  IdVector<NodeId, Seconds> deliveries_;
  std::shared_ptr<std::array<Members, part_kinds>> members_ = std::make_shared<std::array<Members, part_kinds>>();
};

}  // namespace lightcone
