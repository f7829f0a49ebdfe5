#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace lightcone {

/// Max-min fair rates x of the active variables, under x_v ≤ cap_v and Σ_v share_cv × x_v ≤ capacity_c.
///
/// Rates are max-min fair exactly when each variable is at its cap or has a bottleneck: a full constraint in which no
/// other is faster. So after a change the solver refills only the changed variables, with all others held, and widens
/// that set by each held variable that is now too fast for a bottleneck, or has lost its own, until none is left.
/// It looks only at crowded constraints: those that their active users would overfill at their highest caps so far.
class MaxMin {
 public:
  using Index = std::uint32_t;

  struct Term {
    Index index;
    double share;

    friend auto operator<=>(const Term&, const Term&) = default;
  };

  Index add_variable();
  void add_constraint(double capacity, std::span<const Term> variables);

  bool is_constrained(Index variable) const { return !variables_[variable].constraints.empty(); }

  /// A variable that crowds none of its constraints is at its cap at once.
  void activate(Index variable, double cap);
  void deactivate(Index variable);
  void set_cap(Index variable, double cap);

  /// Makes the next `solve` look at an active variable.
  void open(Index variable);

  bool is_solved() const { return open_.empty(); }

  /// Returns the variables that it looked at again, which are all whose rate may have changed.
  std::span<const Index> solve();

  double rate(Index variable) const { return variables_[variable].rate; }

  /// True if a crowded constraint holds it back. Where a cap does so equally, the constraint counts.
  bool has_bottleneck(Index variable) const { return variables_[variable].bottleneck != none; }

  /// Relative differences below this are rounding.
  static constexpr double tolerance = 1e-9;

 private:
  static constexpr Index none = std::numeric_limits<Index>::max();

  using Terms = boost::container::small_vector<Term, 2>;

  struct Variable {  // NOLINT(bugprone-exception-escape): it is Boost's move that may throw
    Terms constraints;
    double ceiling = 0;  // its highest cap since it became active
    double cap = 0;
    double rate = 0;
    Index bottleneck = none;
    bool active = false;
    bool open = false;    // to be refilled
    bool rising = false;  // not yet fixed by the present fill
  };

  struct Constraint {  // NOLINT(bugprone-exception-escape): as above
    double capacity;
    Terms users;        // the active ones
    double room = 0;    // during a fill: what fixed rates leave,
    double weight = 0;  // the shares of the rising variables,
    Index rising = 0;   // and their number
    Index stopped = 0;  // the users whose bottleneck it is
  };

  /// The level at which a constraint fills, or else a variable meets its cap.
  struct Limit {
    double level;
    Index constraint;
    Index variable;

    friend auto operator<=>(const Limit&, const Limit&) = default;
  };

  enum class Crowding : std::uint8_t { none, crowded, touched };  // touched is crowded, and in the fill being prepared

  /// Works out whether a constraint is crowded.
  bool tally(Index constraint);
  void set_bottleneck(Variable& variable, Index bottleneck);
  void begin_fill();
  void fill();
  void fix(Index variable, double rate, Index bottleneck);
  void widen(Index index);

  std::vector<Variable> variables_;
  std::vector<Constraint> constraints_;
  std::vector<Crowding> crowding_;  // of each constraint, side by side for a quick scan
  std::vector<Index> open_;
  std::vector<Index> solved_;
  std::vector<Index> touched_;
  std::vector<Limit> limits_;
};

}  // namespace lightcone
