#pragma once

#include "lightcone/settings.hpp"

namespace lightcone {

/// How a part's chance of failing depends on its age. Ages are in mean lives, and a part survives to an age with the
/// probability exp(−hazard).
class LifeLaw {
 public:
  /// Reads `distribution`, `shape`, `sigma` and `weak_share`.
  explicit LifeLaw(const Settings& cause);

  /// False if age makes no difference.
  bool has_memory() const { return kind_ != Kind::exponential || weak_share_ < 1; }

  /// The hazard that a part of some age meets in a further `span`.
  double hazard(double age, double span) const;

  /// The inverse: the span in which it meets this hazard. Infinite if it never does.
  double span_for(double age, double hazard) const;

 private:
  enum class Kind : std::uint8_t { exponential, weibull, lognormal };

  double hazard_until(double age) const;
  double age_at(double hazard) const;

  Kind kind_ = Kind::exponential;
  double shape_ = 1;  // a Weibull's, or a lognormal's sigma
  double scale_ = 1;
  double weak_share_ = 1;  // of the parts; the others never fail in this way
};

}  // namespace lightcone
