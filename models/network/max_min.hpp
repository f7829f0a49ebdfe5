#pragma once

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
///
/// Each rate stays under a ceiling, and the solver looks only at crowded constraints: those that their users would
/// overfill at their ceilings. A ceiling starts at the cap. That of a variable with many constraints, such as a ring on
/// a torus, comes down to a little above its rate, which leaves few of them crowded.
class MaxMin {
 public:
  using Index = std::uint32_t;

  struct Term {
    Index index;
    double share;

    friend auto operator<=>(const Term&, const Term&) = default;
  };

  /// All are added before the first variable is activated.
  Index add_variable();
  void add_constraint(double capacity, std::span<const Term> variables);

  bool is_constrained(Index variable) const { return variables_[variable].edges > 0; }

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

  /// Prefetches what a variable's start or end reads, `depth` pointers away from it.
  void anticipate(Index variable, int depth) const;

  /// Relative differences below this are rounding.
  static constexpr double tolerance = 1e-9;

  /// A variable with at least so many constraints may have its ceiling lowered.
  static constexpr Index wide = 32;

 private:
  static constexpr Index none = std::numeric_limits<Index>::max();
  static constexpr double headroom = 1.1;  // of a ceiling over its rate

  struct alignas(64) Variable {
    Index first_edge = 0;
    Index edges = 0;
    double cap = 0;
    double highest_cap = 0;  // since it became active
    double ceiling = std::numeric_limits<double>::infinity();
    double rate = 0;
    Index bottleneck = none;
    Index visits = 0;  // of fills to its constraints, since its ceiling moved
    bool active = false;
    bool open = false;    // to be refilled
    bool rising = false;  // not yet fixed by the present fill
  };

  struct alignas(64) Constraint {
    double capacity;
    Index first_user;
    Index users;        // the active ones; all, until the edges are laid out
    Index stopped = 0;  // those whose bottleneck it is
    bool crowded = false;
    bool touched = false;  // by the fill that is being prepared
    double demand = 0;     // at their ceilings
    double room = 0;       // during a fill: what fixed rates leave,
    double weight = 0;     // the shares of the rising variables,
    Index rising = 0;      // and their number
  };

  struct User {
    Index variable;
    Index edge;
    double share;
  };

  /// The level at which a constraint fills, or else a variable meets its cap.
  struct Limit {
    double level;
    Index constraint;
    Index variable;

    friend auto operator<=>(const Limit&, const Limit&) = default;
  };

  std::span<const Term> edges_of(const Variable& variable) const {
    return {edges_.data() + variable.first_edge, variable.edges};
  }
  std::span<const User> users_of(const Constraint& constraint) const {
    return {users_.data() + constraint.first_user, constraint.users};
  }
  void lay_out_edges();
  template <class Visit>
  void for_each_crowded(const Variable& variable, Visit visit);
  void mark(Index edge, bool crowded);
  /// These three are true if a constraint became crowded, or ceased to be.
  bool review(Constraint& constraint);
  bool set_ceiling(Variable& variable, double ceiling);
  bool raise_ceilings();
  void lower_ceiling(Variable& variable);

  void set_bottleneck(Variable& variable, Index bottleneck);
  void begin_fill();
  void fill();
  void fix(Index variable, double rate, Index bottleneck);
  void widen(Index index);

  std::vector<Variable> variables_;
  std::vector<Term> edges_;                   // each variable's constraints
  std::vector<std::uint64_t> crowded_edges_;  // a bit for each edge of an active variable
  std::vector<Constraint> constraints_;
  std::vector<User> users_;  // room for all of each constraint's
  std::vector<Index> open_;
  std::vector<Index> solved_;
  std::vector<Index> touched_;
  std::vector<Limit> limits_;
};

}  // namespace lightcone
