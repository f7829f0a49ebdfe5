// Reads the entries of many link bundles, without waiting for memory at each.

#pragma once

#include <boost/container/static_vector.hpp>
#include <span>
#include <utility>

#include "lightcone/prefetch.hpp"
#include "step/estimate/link_index.hpp"

namespace lightcone {

/// Empties a set of bundles in ascending order, and calls `visit(bundle, entries)` for each. The entries of edited
/// bundles lie far apart in memory, so those of several are fetched before any is read.
template <class Visit>
void drain_bundles(IndexSet& bundles, const LinkIndex& index, Visit visit) {
  using Entries = std::span<const LinkIndex::Entry>;
  constexpr std::size_t entries_per_line = 64 / sizeof(LinkIndex::Entry);
  constexpr std::size_t fetched_entries = 16;
  boost::container::static_vector<std::pair<std::uint32_t, Entries>, 32> batch;
  const auto visit_batch = [&] {
    for (auto& [bundle, entries] : batch) entries = index.entries_of(bundle);
    for (const auto& [bundle, entries] : batch) {
      for (std::size_t place = 0; place < entries.size() && place < fetched_entries; place += entries_per_line)
        prefetch(&entries[place]);
    }
    for (const auto& [bundle, entries] : batch) visit(bundle, entries);
    batch.clear();
  };
  bundles.drain([&](std::uint32_t bundle) {
    batch.emplace_back(bundle, Entries{});
    if (batch.size() == batch.capacity()) visit_batch();
  });
  visit_batch();
}

}  // namespace lightcone
