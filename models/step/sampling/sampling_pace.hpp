// Chooses the moments at which a replica times the changes that it has put off.

#pragma once

#include "lightcone/random.hpp"
#include "lightcone/units.hpp"

namespace lightcone {

/// Paces one kind of change in one site. Each change is **followed**, which is to be timed at once, for as long as the
/// work stays within an allowance. Otherwise changes are **sampled**: their sum is timed at a random moment, and that
/// time holds until the next.
///
/// Samples come as often as the allowance pays for. They come more often if they differ so much that the mean step of
/// the run would otherwise be too uncertain.
class SamplingPace {
 public:
  struct Budget {
    /// This much work may be spent, most of it at an even rate over `duration`.
    Seconds allowance;
    Seconds duration;
    /// Up to this many allowances are spent to bring the standard error of the mean step down to this share of it.
    double most_allowances = 50;
    double standard_error = 4e-4;
  };

  /// What one batch of changes came to.
  struct Timing {
    Seconds at;
    Seconds work;
    std::size_t changes;
    /// They changed the step by this share of itself.
    double effect;
  };

  SamplingPace(Budget budget, std::uint64_t key) : budget_(budget), random_(key, 0, 0) {}

  bool follows() const { return next_ <= latest_; }
  /// Returns true if the moment of the next sample has come.
  bool is_due(Seconds now) const { return now >= next_; }
  /// Returns true if that moment is so long past that the sample should not wait for another change of its kind.
  bool is_overdue(Seconds now) const;

  /// Counts one event of this kind, whether it is timed or not.
  void count_event() { ++events_; }
  void note(const Timing& timing);

 private:
  /// Returns the time at which a multiple of the allowance has paid for the work so far.
  Seconds paid_at(double multiple) const;

  Budget budget_;
  RandomStream random_;
  std::uint64_t events_ = 0;
  Seconds spent_{};
  Seconds latest_{};
  Seconds next_{};
  /// These sum the changes that were timed, and their batches' squared effects, each times the size of its batch.
  double changes_ = 0;
  double squares_ = 0;
};

}  // namespace lightcone
