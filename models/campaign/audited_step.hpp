#pragma once

#include <cmath>
#include <optional>

#include "campaign/exact_step.hpp"
#include "campaign/replica_result.hpp"

namespace lightcone {

/// Passes an estimate on, and keeps one of the states that it meets, to simulate that one in full.
class AuditedStep final : public StepModel {
 public:
  enum class Choice : std::uint8_t { slowest, most_damaged };

  AuditedStep(StepModel& estimate, Choice choice) : estimate_(estimate), choice_(choice) {}

  Seconds step_time(std::uint32_t crew, const ClusterState& state, const SiteChanges& changes) override {
    const Seconds time = estimate_.step_time(crew, state, changes);
    if (std::isinf(time.count()) || (choice_ == Choice::slowest && time <= time_)) return time;
    SiteState candidate = state.state_of(crew);
    if (candidate.damage() > (choice_ == Choice::slowest ? 0 : state_.damage())) {
      crew_ = crew;
      state_ = std::move(candidate);
      time_ = time;
    }
    return time;
  }

  /// Nothing if the job only ever ran in the healthy state.
  std::optional<Audit> audit(ExactStep& exact, double time_scale) const {
    if (state_.damage() == 0) return std::nullopt;
    return Audit{time_scale * time_, time_scale * exact.step_time(crew_, state_)};
  }

 private:
  StepModel& estimate_;
  Choice choice_;
  std::uint32_t crew_ = 0;
  SiteState state_;
  Seconds time_{};
};

}  // namespace lightcone
