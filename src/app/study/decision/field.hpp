// Compares the designs of a decision, on the replicas that each has run so far.

#pragma once

#include <optional>
#include <span>
#include <vector>

#include "study/decision/entrant.hpp"
#include "study/statistics.hpp"

namespace lightcone {

/// So many of a design's replicas met the deadline, of so many.
struct OnTimeRecord {
  std::uint32_t met = 0;
  std::uint32_t tried = 0;

  double chance() const { return 1.0 * met / tried; }
  /// Returns Clopper and Pearson's 95% interval.
  Estimate interval() const;
  /// These return how likely a record this good, or this bad, is for a design whose true chance is `truth`.
  double odds_of_as_good(double truth) const;
  double odds_of_as_bad(double truth) const;
};

/// The entrants of a decision, each with its first so many replicas. Those with none are out of the race.
class Field {
 public:
  /// Designs whose mean cost or time differ by less than this share are equally good.
  static constexpr double negligible = 0.001;

  Field(const DecisionSpec& spec, const std::vector<Entrant>& entrants, std::vector<std::uint32_t> counts);

  const DecisionSpec& spec() const { return spec_; }
  const std::vector<Entrant>& entrants() const { return entrants_; }
  const std::vector<std::uint32_t>& counts() const { return counts_; }
  /// Returns the points that have replicas.
  const std::vector<std::uint32_t>& runners() const { return runners_; }
  std::span<const Finish> finishes(std::uint32_t point) const;

  const OnTimeRecord& record(std::uint32_t point) const { return records_[point]; }
  bool seems_on_time(std::uint32_t point) const { return records_[point].chance() >= spec_.confidence; }
  double mean(std::uint32_t point, double Finish::* figure) const;
  /// Returns the time by which this share of its replicas reach the target, which may be never.
  double finish_time(std::uint32_t point, double share) const;
  /// Returns the same field with no more than so many replicas of any design.
  Field first(std::uint32_t replicas) const;

  /// Returns by how much a design's objective exceeds another's, as a share of that. The two are compared on the
  /// replicas that both have, which meet the same faults. The truth is beyond each end with the chance `tail`.
  Estimate excess(std::uint32_t point, std::uint32_t other, double tail = usual_tail) const;
  /// Returns those differences themselves, replica by replica. Capital has none.
  std::vector<double> differences(std::uint32_t point, std::uint32_t other, Objective objective) const;
  /// Returns the least excess that counts. Capital is known exactly, so any does.
  double tolerance() const { return spec_.minimise == Objective::capital ? 0 : negligible; }

  /// Returns the best of the designs that seem to be on time. Of those with equal capital, the cheapest run is best.
  std::optional<std::uint32_t> best(std::optional<std::uint32_t> except = {}) const;

 private:
  Estimate paired_excess(std::uint32_t point, std::uint32_t other, Objective objective, double tail) const;

  const DecisionSpec& spec_;
  const std::vector<Entrant>& entrants_;
  std::vector<std::uint32_t> counts_;
  std::vector<std::uint32_t> runners_;
  std::vector<OnTimeRecord> records_;
};

}  // namespace lightcone
