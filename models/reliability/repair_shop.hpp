#pragma once

#include <array>
#include <optional>
#include <queue>

#include "fabric/part.hpp"
#include "lightcone/settings.hpp"
#include "reliability/reserve.hpp"

namespace lightcone {

/// The hours in which crews work: `length` from `start` of each of the first `days` of a week. A run begins with one.
struct Shift {
  Seconds start{};
  Seconds length = std::chrono::days(1);
  std::uint32_t days = 7;

  /// When some work that may begin at `from` is done.
  Seconds finish(Seconds from, Seconds work) const;
};

/// [repair]: what each site has to repair with. By default there is no limit to either crews or parts.
struct RepairPolicy {
  std::optional<std::uint32_t> crews;
  std::optional<Seconds> hands_on;  // of a repair, the time that needs a crew; by default all
  Shift shift;
  std::array<std::optional<std::uint32_t>, part_kinds> stock;
  Seconds lead_time{};
};

RepairPolicy read_repair(const Settings& repair);

/// The spare parts and crews of one site. A repair first gets its part, and then queues for a crew.
class RepairShop {
 public:
  explicit RepairShop(const RepairPolicy& policy);

  /// When the part that is asked for `now` is there.
  CampaignTime fetch(PartKind kind, CampaignTime now);

  /// When a repair of this length is over, whose part is there `now`.
  CampaignTime repair(Seconds length, CampaignTime now);

 private:
  const RepairPolicy* policy_;
  std::array<std::optional<Reserve>, part_kinds> stock_;
  std::priority_queue<CampaignTime, std::vector<CampaignTime>, std::greater<>>
      busy_until_;  // of the crews that have worked
};

}  // namespace lightcone
