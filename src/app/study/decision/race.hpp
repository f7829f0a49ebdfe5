// Decides how many replicas each design of a decision needs, round by round.
//
// The favourite is the best design that seems to be on time. A round gives more replicas to the favourite until it is
// shown to be on time, and to each rival until that is shown to be late or no better. Each round follows from the
// replicas of those before it alone, so neither ranks nor restarts can change the outcome.

#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "study/decision/field.hpp"
#include "study/study_spec.hpp"

namespace lightcone {

/// A race as far as the entrants' replicas take it.
class Race {
 public:
  enum class Status : std::uint8_t { dropped, recommended, late, behind, open };

  /// A settled race gives a wrong answer in at most this share of studies.
  static constexpr double risk = 0.05;

  /// The study must have a decision. The entrants must outlive the race.
  Race(const StudySpec& study, bool has_uncertain_inputs, const std::vector<Entrant>& entrants);

  /// Returns how many replicas each point needs by the end of the round that is under way, or else of the last.
  const std::vector<std::uint32_t>& wanted() const { return wanted_; }
  /// Returns how many each design that is not dropped needs in the first round.
  std::uint32_t first_round() const { return looks_.front(); }
  bool is_in_first_round() const { return !field_; }
  bool is_over() const { return field_ && field_->counts() == wanted_; }

  /// The rest may be called only once the race is over.
  const Field& field() const { return *field_; }
  std::optional<std::uint32_t> favourite() const { return favourite_; }
  Status status(std::uint32_t point) const;
  /// Returns false if `study.replicas` ended the race while its answer was still in doubt.
  bool is_settled() const;

 private:
  bool is_on_time(std::uint32_t point) const;
  bool is_late(std::uint32_t point) const;
  std::vector<std::uint32_t> next_round() const;

  /// A design is judged only at these counts of replicas.
  std::vector<std::uint32_t> looks_;
  /// A true chance within this much of the confidence may be judged either way.
  double leeway_;
  /// One test of one design may be wrong with this chance.
  double risk_of_a_test_ = 0;
  std::vector<std::uint32_t> wanted_;
  std::optional<Field> field_;
  std::optional<std::uint32_t> favourite_;
};

}  // namespace lightcone
