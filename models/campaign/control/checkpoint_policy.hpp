// Defines the settings of the table [checkpoint], which says how often checkpoints are taken, where they are kept and
// how long they take.
#pragma once

#include <optional>
#include <vector>

#include "fabric/part.hpp"
#include "lightcone/settings.hpp"

namespace lightcone {

/// What a fault destroys. Each level includes all those before it.
enum class Damage : std::uint8_t { software, gpu, node, all };

Damage damage_of(PartKind kind);

/// Where a node's share of a checkpoint goes, if it leaves the node.
enum class TierPlace : std::uint8_t { next_node, across_fabric };

/// One place where checkpoints are kept. The kinds of tier are the tables of inputs/catalogue/checkpoints.toml.
struct CheckpointTier {
  /// The time from the end of the snapshot until the checkpoint is usable, while the job trains.
  Seconds write;
  Seconds load;
  Damage survives;
  /// The tier takes one in every so many checkpoints.
  std::uint32_t every;
  /// If this is true, it skips a checkpoint that comes while it still writes the last.
  bool one_at_a_time;
  /// The time of a write while the job stands still.
  Seconds idle_write{};
  /// The traffic of one write delays the job's steps by this much in all.
  Seconds delay{};
  /// If it has a place, its writes and loads go there through the NICs and the fabric.
  std::optional<TierPlace> place;
  /// One node needs this long for its share of a load, at its own rate of the tier or else at that of its NICs.
  Seconds node_time{};

  /// Returns the number of checkpoints from one that the tier takes to the next, if they come every `cycle`.
  double takes_one_in(Seconds cycle) const;
};

struct CheckpointPolicy {
  /// The training time between two checkpoints.
  Seconds interval;
  /// The training time that a checkpoint costs: its snapshot, and the mean delay of the steps by its traffic.
  Seconds pause;
  std::vector<CheckpointTier> tiers;
  std::optional<Bytes> size;
  /// The job stands still for this long, while each GPU copies its share of the state.
  Seconds snapshot{};
  /// Each node writes this much.
  Bytes node_share;
  /// The priority class of the tiers' traffic. The step's is 0, and is served first.
  std::uint8_t priority = 0;
  /// Each GPU takes this long to copy its share, which may be less than `snapshot`. It is zero if the pause is stated.
  Seconds copy_time{};

  /// Returns the policy of a job that has only this share of its GPUs, each of which then holds more of the state.
  CheckpointPolicy for_share(double share) const;
  /// Returns what `pause` would be at this interval. A tier that skips checkpoints delays fewer steps.
  Seconds pause_at(Seconds training_time) const;
  void set_interval(Seconds training_time);
};

/// The table [checkpoint], checked as far as it can be without a job.
class CheckpointSpec {
 public:
  explicit CheckpointSpec(const Settings& settings);

  /// The GPUs that write one checkpoint together, with the size of their state.
  struct Writers {
    std::optional<Bytes> model_state;
    double sites;
    double nodes;
    double gpus;
  };

  /// Turns the tiers' own rates into times for these writers, without regard to the network. An optimal interval is
  /// left at zero.
  CheckpointPolicy resolve(const Writers& writers) const;

  bool wants_optimal() const { return !interval_; }
  /// Returns true if any tier is written through the network.
  bool has_traffic() const;

 private:
  struct Tier {
    Rate rate;
    /// If this is true, the rate is that of a whole site, and otherwise that of each node.
    bool of_site;
    Damage survives;
    std::uint32_t every;
    std::optional<TierPlace> place;
  };

  Settings settings_;
  std::optional<Seconds> interval_;
  std::optional<Seconds> pause_;
  Seconds persist_{};
  std::optional<Bytes> size_;
  Rate snapshot_rate_;
  Seconds least_pause_{};
  std::uint8_t priority_ = 0;
  std::vector<Tier> tiers_;
};

}  // namespace lightcone
