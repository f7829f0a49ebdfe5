// Lets the ranks of a host share the reading of a fabric's file. One rank does each step that needs the links, and
// leaves its result in shared memory. The others work on a survey that has all but its links.

#pragma once

#include <array>
#include <functional>
#include <memory>

#include "fabric/import/site_plan.hpp"
#include "fabric/packing.hpp"

namespace lightcone {

/// The links of a survey, in shared memory.
struct SharedLinks {
  std::uint64_t key;
  std::size_t count;
  std::size_t without_rate;
  /// This is at the start of the links.
  Unpacker packed_links;
};

/// Returns the survey that `read` gives, with `shared_links` in the place of its links. The `key` must stand for all
/// that it depends on.
Survey share_survey(std::uint64_t key, const std::function<Survey()>& read);

/// Returns the commonest rate of each level's cables, or zero if it has none. At level 0 those of the nodes count.
/// Every link must have a rate.
std::array<Rate, most_levels> usual_rates(const Survey& shared);

std::shared_ptr<const Topology> share_topology(const Survey& shared, const SurveyDefaults& defaults);

}  // namespace lightcone
