// Sets up the campaigns of a study's design points, and runs their replicas.

#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "lightcone/engine.hpp"
#include "step/explanation/step_report.hpp"
#include "study/plan.hpp"
#include "study/priced_design.hpp"

namespace lightcone {

/// A replica's uncertain inputs make a design that cannot run. Every rank of its team finds that.
struct InfeasibleDraw : InputError {
  using InputError::InputError;
};

class Baseline;
class RankPool;

/// Runs the replicas of one family of design points, on the healthy step that they share. A design is as large as its
/// fabric, so it holds only those that are in use.
class Simulator {
 public:
  /// With `all_events`, every replica keeps its event log.
  Simulator(const Team& world, const Plan& plan, bool all_events = false)
      : world_(world), plan_(plan), all_events_(all_events) {}

  /// Prices a point, with its uncertain inputs at their medians. It needs no healthy step, and threads may call it at
  /// once.
  const PricedDesign& price(std::uint32_t point);

  /// Sets up the point's campaign and its header. All ranks must call this.
  void open_point(std::uint32_t point);
  /// Adds its bill, its costs and the explanation of its healthy step to the header of the point that was opened last.
  /// All ranks must call this.
  void add_bill_and_step(std::uint32_t point);
  /// Adds its rare events to the header of the point that was opened last, unless a stop signal comes. All ranks must
  /// call this.
  void add_rare_events(std::uint32_t point, RankPool& rank_pool);
  /// Makes room for another family. The points stay open, but their next replica needs `route_for` first.
  void leave_family();
  /// Forgets the headers and prices of all points.
  void close_points();

  /// The header describes the first routing, with uncertain inputs at their medians.
  const PointHeader& header(std::uint32_t point) const { return headers_.at(point); }
  /// Returns the engine's counts for the last healthy step that all ranks shared.
  const EngineCounts& healthy_counts() const { return counts_; }

  /// Simulates the family's healthy step with this replica's routing, unless it has that. All ranks must call this.
  void route_for(std::uint32_t point, std::uint32_t replica);

  /// Runs a replica of an open point, with the present routing. All ranks of `team` must call it, and its root gets the
  /// record. Threads may call it at once.
  std::optional<ReplicaRecord> run(const Team& team, std::uint32_t point, std::uint32_t replica, bool details = true);

 private:
  struct Stage;
  /// The first thread that needs a point's stage makes it, while others may make those of other points.
  struct Slot {
    std::mutex mutex;
    std::shared_ptr<const Stage> stage;
  };

  /// Returns the simulated healthy step of each group of sites in one of the plan's measured designs. All ranks must
  /// call this.
  std::vector<Seconds> predict(std::uint32_t measured_design) const;
  std::shared_ptr<const DesignPoint> design_of(std::uint32_t point, const std::vector<double>& inputs) const;
  std::shared_ptr<const Stage> make_stage(std::uint32_t point, std::shared_ptr<const DesignPoint> design,
                                          std::shared_ptr<const Baseline> baseline,
                                          std::shared_ptr<const CostModel> costs) const;
  std::shared_ptr<Slot> slot_of(std::uint32_t point);
  std::shared_ptr<const Stage> common_stage(std::uint32_t point);
  std::shared_ptr<const Stage> drawn_stage(const Team& team, std::uint32_t point, std::uint32_t replica) const;

  const Team& world_;
  const Plan& plan_;
  bool all_events_;
  std::map<std::uint32_t, PointHeader> headers_;  // of the open points
  std::map<std::uint32_t, PricedDesign> prices_;
  std::map<std::uint32_t, std::vector<Seconds>> predictions_;  // by measured design
  /// The points of a family share the report of a step if they have the same slowest group, and the same time for it.
  std::map<std::pair<std::size_t, Seconds>, StepReport> explained_steps_;
  std::uint32_t routing_ = 0;
  std::shared_ptr<const Baseline> baseline_;
  std::string baseline_key_;
  std::pair<std::uint32_t, std::shared_ptr<const DesignPoint>> baseline_design_;  // with its point
  EngineCounts counts_;
  std::mutex mutex_;                                                   // for `prices_` and `slots_`
  std::deque<std::pair<std::uint32_t, std::shared_ptr<Slot>>> slots_;  // by point, the newest last
};

}  // namespace lightcone
