// The links' side of the flow model: it shares one region's links among the patterns that run on them, by max-min
// fairness between the transfers of one class.

#pragma once

#include <optional>
#include <vector>

#include "flow/bookings.hpp"
#include "flow/epoch.hpp"
#include "flow/offers.hpp"
#include "flow/pattern_index.hpp"
#include "program/max_min.hpp"

namespace lightcone {

/// A pattern that crosses regions is capped here by the least of the other regions' offers. This region makes its own
/// offer while its links are the pattern's bottleneck. It withdraws the offer once they allow more, unless a lower
/// offer from elsewhere hides whether they do.
///
/// Classes are served in strict order, as the limit of weighted fairness: a pattern's rate is its variable in the
/// solver times a weight, and each class has a vanishing share of the weight of the one before.
class LinkSharing {
 public:
  /// The rate of a pattern that stays within this region.
  struct LocalRate {
    PatternId pattern;
    Rate rate;
  };

  /// Builds the solver for the epoch's routes. Patterns that are running go on, and keep their offers.
  void begin_epoch(StepContext& context, const Program& program, const Epoch& epoch,
                   const std::vector<Epoch::RegionSpan>& spans, const Health& health);

  /// Returns the pattern's variable, or nothing if no traffic on this region's links can ever slow it.
  std::optional<MaxMin::Index> contested_variable(PatternId pattern) const {
    const std::optional<MaxMin::Index> variable = variables_.find(pattern);
    return variable && solver_.is_constrained(*variable) ? variable : std::nullopt;
  }

  /// Announces the run of a contested pattern that stays within this region. Alone, it would last `until` that time.
  void announce(StepContext& context, MaxMin::Index variable, const message::Join& join, StepTime from,
                StepTime until) {
    if (!bookings_.book(variable, join.run, from, until)) context.send(context.self(), from, join);
  }
  /// Ends such a run if it was booked to its end. Otherwise returns false, and the run must `leave`.
  bool release(MaxMin::Index variable) { return bookings_.release(variable); }

  void join(StepContext& context, const message::Join& join);
  void leave(StepContext& context, const message::Leave& leave);
  void receive(StepContext& context, const message::Offer& offer);

  /// Shares the links out again. It sends offers for the patterns that cross regions, and returns the rates of those
  /// other patterns that may have changed.
  const std::vector<LocalRate>& solve(StepContext& context);

  /// These two prefetch the memory that `join`, `leave` and `receive` read, `depth` pointers away.
  void anticipate(PatternId pattern, int depth) const;
  void anticipate(const message::Offer& offer, int depth) const;
  /// Prefetches the memory that `announce` and `release` usually read.
  void anticipate_booking(MaxMin::Index variable) const { bookings_.anticipate(variable); }

 private:
  /// One run of a pattern, with the offers that other regions have made for it, and this region's own.
  struct Run {
    std::uint32_t number = 0;
    bool running = false;
    Offers received;
    Rate offered = no_offer;
  };

  /// A pattern that uses this region's links. It has no `participants` if it stays within the region.
  struct User {
    PatternId pattern;
    Rate uncontended;
    double weight;
    std::span<const RegionId> participants;
    /// This is its latest run.
    Run run;

    /// Returns the cap of its variable, given the offers that it has received.
    double cap() const { return run.received.least(uncontended).value / weight; }
  };

  void add_users(const Program& program, const Epoch& epoch, const std::vector<Epoch::RegionSpan>& spans,
                 const Health& health);
  Rate rate_of(MaxMin::Index variable) const { return {solver_.rate(variable) * users_[variable].weight}; }
  void activate(MaxMin::Index variable, std::uint32_t run);
  void request_solve(StepContext& context);
  void update_offer(StepContext& context, MaxMin::Index variable);

  MaxMin solver_;
  /// Each of the solver's variables has a user here.
  std::vector<User> users_;
  PatternIndex variables_;
  Bookings bookings_;
  /// These runs have yet to follow a rival into the solver.
  std::vector<Bookings::Cancelled> cancelled_;
  std::vector<LocalRate> local_rates_;
  bool solve_requested_ = false;
};

}  // namespace lightcone
