#pragma once

#include <map>
#include <set>

#include "campaign/messages.hpp"

namespace lightcone {

/// Which life each part of a replica is in, for each cause. The regions find the ends of first lives, and it plans
/// those of the later ones.
class LifeBook {
 public:
  LifeBook(const FailureClocks& clocks, std::uint32_t group, std::uint32_t replica)
      : clocks_(clocks), group_(group), replica_(replica) {}

  /// False if the part has since been replaced, so that this life never ends.
  bool end(const FailureClocks::Life& life);

  /// Once the fault that ended a life is over.
  void begin_next(CampaignContext& context, std::uint32_t cause, Part part);

  /// A new part is put in: its running lives begin anew.
  void replace(CampaignContext& context, Part part);

 private:
  struct Entry {
    std::uint32_t number = 0;
    bool ended = false;
  };

  const FailureClocks& clocks_;
  std::uint32_t group_;
  std::uint32_t replica_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Entry>
      entries_;  // by cause and part, where not a running first life
  std::set<Part> replaced_;
};

}  // namespace lightcone
