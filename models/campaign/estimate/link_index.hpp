#pragma once

#include <memory>
#include <vector>

#include "campaign/estimate/index_set.hpp"
#include "campaign/estimate/shared_lists.hpp"
#include "campaign/estimate/watchers.hpp"
#include "network/link_pools.hpp"
#include "network/outcome.hpp"
#include "network/program.hpp"

namespace lightcone {

/// True if a pattern stays inside its nodes, on no cable, so that no fault of the fabric and no spare changes it.
bool is_inert(const Pattern& pattern, const Fabric& fabric);

/// A pattern that keeps a link busy for this share of the step can cost or lose no more than that to its rivals.
inline constexpr double tiny_share = 0.003;

/// The present route of every transfer, indexed by link, so that a change finds what it touches.
///
/// Links are indexed by cell: one link under ECMP, and under adaptive routing one direction of a bundle. A cell goes
/// by the number of its first link.
///
/// Most transfers are light, as a pipeline's are: they keep a NIC busy for a tiny share of the step. While such a one
/// is hashed over healthy links, it has entries only for its NICs' links, and merely watches the others.
class LinkIndex {
 public:
  /// A transfer's share of some links. With a share of zero, it would take them if they were repaired.
  struct Entry {
    std::uint32_t transfer;
    PatternId pattern;
    LinkSpan span;
  };

  /// What a change has reached.
  struct Reach {
    IndexSet cells;
    IndexSet patterns;
    std::vector<std::pair<PatternId, std::uint32_t>> vacated;  // cells that a transfer of the pattern has left
  };

  /// Routes everything. All of it is then `reach`. Refuses meshes that are too large to list.
  LinkIndex(const Program& program, const Router& router, const Outcome& healthy, Reach& reach);

  /// Notes that a cable's capacity, or a home's host, has changed.
  void touch(CableId cable, Reach& reach);
  void touch(NodeId home);

  /// Routes the transfers again that those changes concern.
  void reroute(const Router& router, Reach& reach);

  /// Sorted by transfer, and so by pattern.
  std::span<const Entry> entries_of(std::uint32_t cell) const { return entries_[cell]; }

  /// Whoever works through cells asks for each this many turns before its own.
  static constexpr std::size_t prefetch_distance = 6;
  void prefetch_cell(std::uint32_t cell) const { entries_.prefetch_items(cell); }

  /// Cells are numbered below this.
  std::uint32_t cells() const { return fabric_->links(); }
  std::size_t entries() const { return entries_.shared_items(); }
  /// False for a pattern that is inert.
  bool follows(PatternId pattern) const {
    return numbering_->first_transfers[pattern] < numbering_->first_transfers[pattern + 1];
  }
  void find_cells(PatternId pattern, IndexSet& cells) const;

  /// Of one step of a pattern. Infinite if a transfer has no path.
  Seconds latency_of(PatternId pattern) const;

 private:
  struct Numbering {
    IdVector<PatternId, std::uint32_t> first_transfers;
    std::vector<PatternId> patterns;                    // of each transfer
    Lists<std::uint32_t> transfers;                     // of each home node
    IdVector<PatternId, std::vector<Transfer>> listed;  // all transfers of a pattern that has meshes
    std::vector<bool> light;                            // by transfer
    std::vector<bool> upper;                            // by link: between two switches
  };

  /// Of a pattern's transfers. Whole numbers make it the same whatever led to it.
  struct Tally {
    __int128 latency = 0;  // times weight
    std::int64_t weight = 0;
    int lost = 0;

    void add(float seconds, double own_weight, int times);
  };

  struct Edit {
    std::uint32_t cell;
    bool adds;  // or else it removes all entries of the transfer
    Entry entry;
  };

  static std::shared_ptr<const Numbering> number_transfers(const Program& program, const Fabric& fabric,
                                                           const Outcome& healthy);
  const std::vector<Transfer>& transfers_of(PatternId pattern) const;
  void plan_edits(std::uint32_t transfer, std::span<const LinkSpan> now, Reach& reach);
  std::vector<std::uint32_t> take_stale();
  const Transfer& transfer_of(std::uint32_t transfer) const {
    const PatternId pattern = numbering_->patterns[transfer];
    return transfers_of(pattern)[transfer - numbering_->first_transfers[pattern]];
  }
  std::uint32_t cell_of(LinkId link) const;

  /// Routes one transfer. It leaves the spans for its entries in `route_`, sorted, and its other links in `watched_`.
  void route(std::uint32_t transfer, const Router& router);
  void set_aside_healthy_upper_links();

  const Program* program_;
  const Fabric* fabric_;
  std::shared_ptr<const Numbering> numbering_;
  SharedLists<Entry> entries_;    // by cell
  SharedLists<LinkSpan> spans_;   // by transfer, sorted
  std::vector<float> latencies_;  // by transfer, in seconds
  IdVector<PatternId, Tally> tallies_;
  IndexSet stale_;
  Watchers watchers_;
  std::vector<CableId> touched_;
  std::vector<bool> impaired_;  // by link
  Route route_;
  std::vector<std::uint32_t> watched_;
  std::vector<Edit> edits_;
};

/// Calls `visit(links)` for each pool of a cell.
template <class Visit>
void for_each_pool(std::span<const LinkIndex::Entry> entries, Visit visit) {
  const auto links_of = [](const LinkIndex::Entry& entry) { return entry.span.links; };
  if (entries.empty()) return;
  if (std::ranges::count(entries, links_of(entries[0]), links_of) == std::ssize(entries)) {
    visit(links_of(entries[0]));
    return;
  }
  const LinkPools pools(entries, links_of);
  for (std::size_t pool = 0; pool < pools.size(); ++pool) visit(pools.links(pool));
}

}  // namespace lightcone
