// Runs the training job of one replica: it advances the workers, and stops, shrinks and restarts them as faults
// require.
#pragma once

#include <utility>
#include "campaign/control/placed_worker.hpp"
#include "campaign/control/sync_rounds.hpp"

namespace lightcone {

/// Runs the job through its faults and repairs, which it must be given in order of time.
class JobControl {
 public:
  /// With `every_event`, each round has events of its own, even if it is quiet.
  JobControl(const std::vector<WorkerPlan>& workers, std::deque<LiveGroup>& groups, const SyncPlan& sync,
             Ledger& ledger, bool every_event);

  /// Takes in a fault that began before the run. It must come before `begin`, and it stops nothing.
  void inherit(const Fault& fault) { inherited_.push_back(fault); }
  /// Places the job around the nodes that are unfit or have not arrived, at no cost. If they are too few, it starts by
  /// waiting, or with fewer model copies. The run ends at `time_limit` at the latest.
  void begin(Seconds time_limit);

  /// Lets the workers run until `time`, or until they have reached their target.
  void advance_to(CampaignTime time);
  bool is_finished() const { return finished_; }

  // The following changes take effect at the time to which the job has been advanced.
  void fail(const Fault& fault);
  void repair(const Fault& fault);
  /// A part begins to spoil the job's state silently, if the job runs on it.
  void begin_corruption(std::uint32_t id, const Fault& fault);
  /// The corruption is found. The workers that it has reached roll back, and the part is taken down.
  void detect_corruption(std::uint32_t id, const Fault& fault);
  /// The job leaves a slow GPU or node once there is a spare, and keeps off it until `end_eviction`.
  void evict(const Fault& fault);
  void end_eviction(const Fault& fault);
  /// An outage of the long haul begins, or ends.
  void change_long_haul(const Outage& outage, bool begins, Culprit culprit);

  /// Returns an id that no other fault of this replica has.
  std::uint32_t new_fault_id() { return fault_ids_++; }
  /// Ends the run at the present time, and returns its result.
  ReplicaResult close();

 private:
  /// One site shard, with the worker that it belongs to.
  struct WorkerShard {
    PlacedWorker& placed;
    ShardPlacement& shard;
  };

  /// A delivery to one of the groups of sites.
  struct Arrival {
    CampaignTime at;
    std::uint32_t group;
    Delivery delivery;
  };

  // These advance the clock, and are in job_control.cpp.
  std::pair<PlacedWorker*, CampaignTime> first_due();
  static CampaignTime next_event_around(const PlacedWorker& placed);
  void handle_event(PlacedWorker& placed);
  void set_clock(CampaignTime time);
  void expire(PlacedWorker& placed);
  void advance_round();
  void finish_unless_spoilt();
  void update_pace(PlacedWorker& placed, Blame blame);
  void note_unplaced_pace(PlacedWorker& placed, Blame blame);
  void update_neighbours(const PlacedWorker& moved, Blame blame);
  Seconds step_time(const PlacedWorker& placed);
  double mean_steps() const;

  // These find what a fault affects, and are in job_control_faults.cpp.
  std::span<const WorkerShard> shards_near(const Fault& fault) const;
  bool uses(const WorkerShard& own, const Fault& fault) const;
  const WorkerShard& owner_of(const Fault& fault) const;
  NodeId node_of(const Fault& fault) const;
  IdRange<NodeId> nodes_stopped_by(const Fault& fault) const;
  void apply_fault(const WorkerShard& own, const Fault& fault);
  void update_taints();

  // These stop and restart workers, and are in job_control_recovery.cpp.
  void halt(PlacedWorker& placed, const Fault& fault, const Loss& loss);
  void stop(PlacedWorker& placed, const Loss& loss, Seconds detect, Blame blame);
  void stop_in_order(PlacedWorker& placed, Damage damage, Blame blame);
  void try_evictions();
  bool shrink(PlacedWorker& placed, Seconds detect, Blame blame, const Fault* fault = nullptr);
  void interrupt(PlacedWorker& placed);
  Seconds refill_time(const WorkerPlan& plan, const SiteShard& site_shard, const SyncPlan& sync);

  // These give workers their nodes, and are in job_control_placement.cpp.
  void take_in_inherited();
  void start(PlacedWorker& placed);
  void count_absent_workers();
  void deliver(const Arrival& arrival);
  void use_new_nodes(PlacedWorker& placed, Blame blame);
  bool find_nodes(PlacedWorker& placed);
  void try_restart(PlacedWorker& placed);
  void consider_repack(PlacedWorker& placed);
  CampaignTime when_repack_pays(const PlacedWorker& placed, double gain) const;

  std::deque<LiveGroup>& groups_;
  Ledger& ledger_;
  std::deque<PlacedWorker> workers_;
  std::vector<std::vector<WorkerShard>> shards_by_site_;
  SyncRounds rounds_;
  /// The corruptions that have not been detected yet, by their ids.
  std::map<std::uint32_t, Fault> corrupting_;
  /// The slow parts whose eviction waits for a spare.
  std::vector<Fault> evictions_;
  /// The faults from before the run, until it begins.
  std::vector<Fault> inherited_;
  /// The deliveries that are still to come, with the next one last.
  std::vector<Arrival> arrivals_;
  std::uint32_t fault_ids_ = 0;
  CampaignTime now_{};
  CampaignTime end_ = never<Nanoseconds>;
  bool finished_ = false;
};

}  // namespace lightcone
