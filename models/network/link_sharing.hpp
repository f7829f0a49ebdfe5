#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "network/epoch.hpp"
#include "network/max_min.hpp"
#include "network/offers.hpp"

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

  LinkSharing() = default;
  LinkSharing(const Program& program, const Epoch& epoch, const std::vector<Epoch::Piece>& pieces,
              const Health& health);

  /// False if nothing that runs here can ever slow the pattern.
  bool is_contested(PatternId pattern) const { return find(pattern).has_value(); }

  void join(StepContext& context, const message::Join& join);
  void leave(StepContext& context, const message::Leave& leave);
  void hear(StepContext& context, const message::Offer& offer);

  /// Sends offers for patterns that cross regions, and returns the rates of the others that may have changed.
  const std::vector<LocalRate>& solve(StepContext& context);

 private:
  static constexpr Rate no_offer{std::numeric_limits<double>::infinity()};

  struct User {
    Rate uncontended;
    std::span<const RegionId> audience;
    std::optional<std::uint32_t> run;  // while it is running
    Offers heard;
    Rate offered = no_offer;
  };

  std::optional<MaxMin::Index> find(PatternId pattern) const;
  void request_solve(StepContext& context);
  void update_offer(StepContext& context, MaxMin::Index variable);

  std::uint32_t epoch_ = 0;
  MaxMin solver_;
  std::vector<PatternId> patterns_;  // sorted; with `users_`, one for each variable
  std::vector<User> users_;
  std::vector<LocalRate> local_rates_;
  bool solve_requested_ = false;
};

}  // namespace lightcone
