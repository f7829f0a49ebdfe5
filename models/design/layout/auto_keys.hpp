// Finds the keys of a scenario that are "auto", and gives them the values of the fastest layout.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "design/design.hpp"
#include "design/layout/layout_memory.hpp"
#include "design/layout/layout_search.hpp"
#include "lightcone/error.hpp"

namespace lightcone {

/// Returns true if any key of a layout is "auto", in [job] or in a site's own.
bool has_auto_keys(const Document& scenario);

/// Returns the scenario with its "auto" keys left to their defaults, for a use in which the layout does not matter.
Document with_any_layout(Document scenario);

/// Refuses "auto" keys in a scenario that has a measured step, since that step was measured with one layout.
void refuse_auto_beside_measured_step(const Document& scenario);

/// Returns the keys that a search has chosen, with their values, from a scenario that has been resolved.
std::vector<Change> searched_settings(const Document& resolved);

/// A layout of the whole job, with one entry of `sites` for each group of sites.
struct JobLayout {
  /// These replace the scenario's "auto" keys. Where sites differ, they also give each its share of the batch.
  std::vector<Change> settings;
  std::vector<SimulatedLayout> sites;

  /// Returns the number of the group whose step is longest.
  std::size_t slowest() const;
};

/// A layout of the whole job whose step has not been simulated.
struct EstimatedLayout {
  std::vector<Change> settings;
  Seconds step;
};

/// The searches of all sites of one scenario. All ranks must make each call together.
class JobSearch {
 public:
  /// Nothing must have read the `scenario` yet.
  JobSearch(const Team& team, const Document& scenario, SearchOptions options = {});

  /// Returns the scenario's design under an arbitrary layout.
  const Design& design() const { return design_; }

  /// Returns a digest that is equal for scenarios that have the same layouts, with the same steps.
  std::string key() const;

  /// Returns up to `count` layouts, the fastest first. The arguments are those of `LayoutSearch::find`. Where sites
  /// differ, the second layout has each site's second best, and so on.
  std::vector<JobLayout> find(std::size_t count, std::size_t least_count = 1);

  /// Returns up to `count` of the layouts that `find` had no work left for, or none if the sites differ.
  std::vector<EstimatedLayout> next_best(std::size_t count) const;

  /// Returns the search of each group of sites, once `find` has been called.
  const std::deque<LayoutSearch>& searches() const { return searches_; }

 private:
  LayoutSpace space_of(std::size_t group, std::uint32_t batch) const;
  std::vector<std::uint32_t> batches() const;
  std::vector<Change> settings_for(const std::vector<SimulatedLayout>& layouts) const;

  Team team_;
  Document scenario_;
  SearchOptions options_;
  Design design_;
  std::deque<LayoutSite> sites_;
  std::deque<LayoutSearch> searches_;
};

/// Resolves the layouts of many scenarios. Those that share a healthy step share one search.
class LayoutResolver {
 public:
  explicit LayoutResolver(Team team, SearchOptions options = {}, LayoutMemory memory = {})
      : team_(std::move(team)), options_(std::move(options)), memory_(std::move(memory)) {}

  /// Returns the changes that replace the "auto" keys and list them in `job.searched`, or none if there are no such
  /// keys. Throws an InputError if no layout fits. All ranks must call it together.
  std::vector<Change> resolve(const Document& scenario, Design::Measured measured = Design::Measured::here);

  /// Returns the answer of each search so far, under the name that a `LayoutMemory` knows it by.
  const std::map<std::string, std::vector<Change>>& found() const { return found_; }

 private:
  const std::vector<Change>& best_of(JobSearch& search);

  Team team_;
  SearchOptions options_;
  LayoutMemory memory_;
  std::map<std::string, std::vector<Change>> found_;
  std::map<std::string, InputError> refused_;
};

}  // namespace lightcone
