#pragma once

#include <memory>

#include "campaign/estimate/index_set.hpp"
#include "lightcone/lists.hpp"

namespace lightcone {

/// The transfers that may cross each link, for those that need only hear of its faults. It is cheap because it never
/// looks for a transfer to take it off a link: one that is named in vain is merely routed again.
class Watchers {
 public:
  Watchers() = default;
  /// From pairs of link and transfer in the healthy fabric.
  Watchers(std::uint32_t links, std::uint32_t transfers,
           const std::vector<std::pair<std::uint32_t, std::uint32_t>>& pairs);

  /// A transfer now crosses these links.
  void note(std::uint32_t transfer, std::span<const std::uint32_t> links);
  void find(std::uint32_t link, IndexSet& transfers) const;

  /// Once it has noted many, it forgets them, and adds them to `transfers` to be noted again.
  void prune(IndexSet& transfers);

 private:
  struct Healthy {
    Lists<std::uint32_t> transfers;     // by link
    std::vector<std::uint64_t> routes;  // by transfer, hashed
  };

  struct Note {
    std::uint32_t transfer;
    std::uint32_t before;  // on the same link
  };

  std::shared_ptr<const Healthy> healthy_;
  std::vector<std::uint32_t> latest_;  // note, by link
  std::vector<Note> notes_{1};         // the first is none
  std::size_t kept_ = 0;               // notes after the last pruning
  bool pruned_ = false;
};

}  // namespace lightcone
