// Sets up the campaigns of a study's design points, and runs their replicas.

#include "study/simulator.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "design/step_inputs.hpp"
#include "results/columns.hpp"
#include "study/baseline.hpp"
#include "study/calibrated_steps.hpp"
#include "study/rare_event_runs.hpp"
#include "study/recording.hpp"
#include "study/step_json.hpp"

namespace lightcone {

/// Holds a campaign that is ready to run, and keeps alive all that it refers to.
struct Simulator::Stage {
  Stage(std::shared_ptr<const DesignPoint> variant, std::shared_ptr<const Baseline> shared, std::vector<Seconds> times,
        std::shared_ptr<const CostModel> costs, bool has_uncertain_inputs)
      : design(std::move(variant)),
        baseline(std::move(shared)),
        step_times(std::move(times)),
        campaign(design->campaign, design->groups, baseline->steps(), step_times, baseline->checkpoint_traffic()),
        recording(*design, campaign, std::move(costs), has_uncertain_inputs) {}

  std::shared_ptr<const DesignPoint> design;
  std::shared_ptr<const Baseline> baseline;
  /// This holds the healthy step of each group of sites, scaled to the measured one if there is any.
  std::vector<Seconds> step_times;
  Campaign campaign;
  Recording recording;
};

const PricedDesign& Simulator::price(std::uint32_t point) {
  std::unique_lock lock(mutex_);
  if (prices_.contains(point)) return prices_.at(point);
  lock.unlock();
  PricedDesign priced = price_design(DesignPoint(plan_.document(point, plan_.median_inputs())));
  lock.lock();
  return prices_.try_emplace(point, std::move(priced)).first->second;
}

void Simulator::open_point(std::uint32_t point) {
  route_for(point, 0);
  for (const auto& reference : plan_.points()[point].measured_on) {
    if (reference && !predictions_.contains(reference->entry))
      predictions_[reference->entry] = predict(reference->entry);
  }
  slots_.clear();
  const auto stage = common_stage(point);
  PointHeader header = stage->recording.header();
  header.scenario = plan_.points()[point].scenario;
  headers_[point] = std::move(header);
  counts_ = stage->campaign.healthy_counts();
}

void Simulator::add_bill_and_step(std::uint32_t point) {
  const auto stage = common_stage(point);
  PointHeader& header = headers_.at(point);
  const PricedDesign& priced = price(point);
  header.bill = priced.bill;
  std::ranges::copy(priced.facts, std::back_inserter(header.facts));

  const auto slowest = std::ranges::max_element(stage->step_times);
  const std::size_t group = slowest - stage->step_times.begin();
  const HealthyStep& step = baseline_->steps()[group];
  if (!step.job.has_traffic()) return;
  const std::pair key(group, *slowest);
  if (!explained_steps_.contains(key))
    explained_steps_[key] = explain_healthy_step(world_, baseline_design_.second->groups[group], step, *slowest);
  header.step = stored_step(explained_steps_[key], *stage->design, group, step.job, stage->campaign.sync());
  if (const std::optional<ExpectedError> error = expected_error_of(step.job))
    header.facts.push_back({{"expected_error", "1"}, error->share});
}

void Simulator::add_rare_events(std::uint32_t point, RankPool& rank_pool) {
  const auto stage = common_stage(point);
  headers_.at(point).rare_events = run_rare_events(stage->campaign, stage->recording, world_, rank_pool);
}

void Simulator::close_points() {
  headers_.clear();
  prices_.clear();
}

void Simulator::leave_family() {
  explained_steps_.clear();
  slots_.clear();
  baseline_.reset();
  baseline_design_ = {};
}

void Simulator::route_for(std::uint32_t point, std::uint32_t replica) {
  const std::uint32_t routing = replica % plan_.spec().routings;
  if (baseline_ && routing == routing_) return;
  slots_.clear();
  baseline_.reset();
  routing_ = routing;
  const bool measures_links = routing == 0;  // Results explain the step of the first routing.
  baseline_design_ = {point, design_of(point, plan_.median_inputs())};
  baseline_ = std::make_shared<const Baseline>(world_, baseline_design_.second, measures_links);
  baseline_key_ = Baseline::key_of(*baseline_design_.second);
}

std::optional<ReplicaRecord> Simulator::run(const Team& team, std::uint32_t point, std::uint32_t replica,
                                            bool details) {
  const auto stage = plan_.has_uncertain_inputs() ? drawn_stage(team, point, replica) : common_stage(point);
  const PointHeader& own = stage->recording.header();
  const PointHeader& common = header(point);
  if (own.causes != common.causes || own.metrics.size() != common.metrics.size()) {
    throw InputError(fmt::format(
        "study.uncertain: replica {} draws a design with other sites or causes than the median one; sweep that key",
        replica));
  }
  std::optional<ReplicaResult> result = stage->campaign.run_replica(team, replica, details);
  if (!result) return std::nullopt;
  ReplicaRecord record = stage->recording.record(replica, std::move(*result));
  record.is_brief = !details && stage->campaign.has_details(replica);
  record.inputs = plan_.inputs(point, replica);
  record.healthy_step_s = fact_of(own, "healthy_step_time_s");
  for (AuditRecord& audit : record.audits) audit.healthy_s = record.healthy_step_s;
  rebin(record, common, own.series_interval_s, common.series_interval_s);
  return record;
}

std::shared_ptr<const DesignPoint> Simulator::design_of(std::uint32_t point, const std::vector<double>& inputs) const {
  Document document = plan_.document(point, inputs, routing_);
  if (all_events_) document = document.with({{"output.event_replicas", {std::int64_t{most_replicas}, "replay"}}});
  return std::make_shared<const DesignPoint>(std::move(document));
}

/// If the measured design has the same healthy step as the open family, that step is not simulated again.
std::vector<Seconds> Simulator::predict(std::uint32_t measured_design) const {
  const DesignPoint& open = *baseline_design_.second;
  if (plan_.measured_designs()[measured_design].step_inputs != StepInputs(open))
    return predictions_of(world_, DesignPoint(plan_.measured_document(measured_design)));
  std::vector<Seconds> steps;
  steps.reserve(open.groups.size());
  for (const SiteGroup& group : open.groups) steps.push_back(at_full_clock(baseline_->steps()[steps.size()], group));
  return steps.size() == 1 ? steps : predictions_of(DesignPoint(plan_.measured_document(measured_design)), steps);
}

/// Every routing and draw of a point keeps the factor between the measured design's real and simulated steps.
std::shared_ptr<const Simulator::Stage> Simulator::make_stage(std::uint32_t point,
                                                              std::shared_ptr<const DesignPoint> design,
                                                              std::shared_ptr<const Baseline> baseline,
                                                              std::shared_ptr<const CostModel> costs) const {
  const MeasuredDesigns::References& references = plan_.points()[point].measured_on;
  std::vector<Seconds> times;
  for (const HealthyStep& step : baseline->steps()) {
    const std::size_t group = times.size();
    Seconds& time = times.emplace_back(step.time);
    if (const auto& reference = references.at(group)) {
      time *= at_full_clock(step, design->groups[group]) / predictions_.at(reference->entry)[reference->group];
      design->check_step_time(group, step.job, time);
    }
  }
  return std::make_shared<const Stage>(std::move(design), std::move(baseline), std::move(times), std::move(costs),
                                       plan_.has_uncertain_inputs());
}

/// Tasks begin in the order of their points, so keeping one slot for each thread is enough.
std::shared_ptr<Simulator::Slot> Simulator::slot_of(std::uint32_t point) {
  const std::scoped_lock lock(mutex_);
  for (const auto& [number, slot] : slots_) {
    if (number == point) return slot;
  }
  if (std::ssize(slots_) >= world_.threads()) slots_.pop_front();
  return slots_.emplace_back(point, std::make_shared<Slot>()).second;
}

/// Returns the point's campaign at the median inputs, which all its replicas share if no input is uncertain.
std::shared_ptr<const Simulator::Stage> Simulator::common_stage(std::uint32_t point) {
  const std::shared_ptr<Slot> slot = slot_of(point);
  const std::scoped_lock lock(slot->mutex);
  if (slot->stage) return slot->stage;
  const std::shared_ptr<const CostModel> costs = price(point).costs;
  auto design = point == baseline_design_.first ? baseline_design_.second : design_of(point, plan_.median_inputs());
  return slot->stage = make_stage(point, std::move(design), baseline_, costs);
}

/// Sets up the campaign for a replica's own draw of the uncertain inputs. If those affect the healthy step, it is
/// simulated again.
std::shared_ptr<const Simulator::Stage> Simulator::drawn_stage(const Team& team, std::uint32_t point,
                                                               std::uint32_t replica) const {
  const auto infeasible = [&](std::string_view place, std::string_view reason) {
    return InfeasibleDraw(place, fmt::format("{} (as replica {} draws study.uncertain)", reason, replica));
  };
  try {
    const auto design = design_of(point, plan_.inputs(point, replica));
    const bool shares_step = Baseline::key_of(*design) == baseline_key_;
    return make_stage(point, design, shares_step ? baseline_ : std::make_shared<const Baseline>(team, design),
                      std::make_shared<const CostModel>(cost_model_of(*design)));
  } catch (const InputError& error) {
    throw infeasible(error.place().empty() ? "study.uncertain" : error.place(), error.reason());
  } catch (const SimulationError& error) {
    throw infeasible("study.uncertain", error.what());
  }
}

}  // namespace lightcone
