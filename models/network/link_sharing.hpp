#pragma once

#include <optional>
#include <vector>

#include "network/epoch.hpp"
#include "network/max_min.hpp"
#include "network/offers.hpp"
#include "network/pattern_index.hpp"

namespace lightcone {

/// Shares the links of one region among the patterns that run on them, each transfer counting once.
///
/// A pattern that crosses regions is capped here by the other regions' offers. This region makes its own offer when
/// its links are the bottleneck, and withdraws it when it no longer is and no lower offer hides it.
class LinkSharing {
 public:
  struct LocalRate {
    PatternId pattern;
    Rate rate;
  };

  /// Takes the epoch's pieces. What is running goes on, with its standing offers.
  void begin_epoch(StepContext& context, const Program& program, const Epoch& epoch,
                   const std::vector<Epoch::Piece>& pieces, const Health& health);

  /// False if nothing that runs here can ever slow the pattern.
  bool is_contested(PatternId pattern) const {
    const std::optional<MaxMin::Index> variable = variables_.find(pattern);
    return variable && solver_.is_constrained(*variable);
  }

  void join(StepContext& context, const message::Join& join);
  void leave(StepContext& context, const message::Leave& leave);
  void hear(StepContext& context, const message::Offer& offer);

  /// Sends offers for patterns that cross regions, and returns the rates of the others that may have changed.
  const std::vector<LocalRate>& solve(StepContext& context);

  /// Prefetches what a pattern's join, leave or offer reads, `depth` pointers away.
  void anticipate(PatternId pattern, int depth) const;
  void anticipate(const message::Offer& offer, int depth) const;

 private:
  struct Run {
    std::uint32_t number = 0;
    bool running = false;
    Offers heard;
    Rate offered = no_offer;
  };

  struct User {
    PatternId pattern;
    Rate uncontended;
    std::span<const RegionId> audience;
    Run run;  // the latest
  };

  void add_users(const Program& program, const Epoch& epoch, const std::vector<Epoch::Piece>& pieces,
                 const Health& health);
  void request_solve(StepContext& context);
  void update_offer(StepContext& context, MaxMin::Index variable);

  MaxMin solver_;
  std::vector<User> users_;  // one for each variable
  PatternIndex variables_;
  std::vector<LocalRate> local_rates_;
  bool solve_requested_ = false;
};

}  // namespace lightcone
