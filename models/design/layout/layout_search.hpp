// Searches for the fastest layouts of one group of sites. docs/layout.md explains its three passes.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "design/layout/shortlist.hpp"

namespace lightcone {

/// A layout whose whole step has been simulated.
struct SimulatedLayout {
  Layout layout;
  Seconds step;
  Bytes memory;
};

/// A layout whose job has been placed, and is ready to be simulated.
struct LayoutTrial {
  const SiteGroup& sites;
  const Layout& layout;
  const TrainingSpec& spec;
  const Job& job;
  const Fabric& fabric;
};

struct SearchOptions {
  /// Simulates the healthy step of a layout's job, and returns its time. By default that is all it does.
  std::function<Seconds(const LayoutTrial&)> simulate;
  /// Takes a line that says how far the search has come.
  std::function<void(const std::string&)> progress;
};

/// All ranks must make each call together, and all get the same answers.
class LayoutSearch {
 public:
  /// The site must outlive the search.
  LayoutSearch(Team team, LayoutSpace space, const LayoutSite& site, SearchOptions options = {});

  const LayoutSpace& space() const { return space_; }

  /// Returns the step of the fastest lone pipeline, or none if no layout fits. It simulates nothing.
  std::optional<Seconds> estimate() const;

  /// Searches until the best `count` layouts are known, or until more work is unlikely to change them. It simulates at
  /// least `least_count`, if so many fit. A later call goes on from there. Throws an InputError if no layout fits.
  void find(std::size_t count, std::size_t least_count = 1);

  /// Returns all that have been simulated, the fastest first.
  const std::vector<SimulatedLayout>& ranking() const { return ranking_; }
  /// Returns the layouts that it would simulate next, each with the step that it expects, the shortest first.
  std::vector<std::pair<Seconds, Layout>> next_best() const;
  /// No layout that has not been simulated has a shorter step than this.
  Seconds floor() const;
  std::uint64_t considered() const { return degrees_.considered; }
  RuledOut ruled_out() const;

 private:
  void renew_shortlist(std::size_t size, Seconds ceiling);
  /// Returns a candidate's likely step, corrected by what the simulations so far have added to theirs.
  Seconds expected_step(const Candidate& candidate) const;
  void simulate(const Candidate& candidate);
  void show(std::string_view doing) const;
  [[noreturn]] void refuse() const;

  Team team_;
  LayoutSpace space_;
  const LayoutSite& site_;
  SearchOptions options_;
  DegreeBounds degrees_;

  /// This has no candidate that was simulated.
  std::optional<Shortlist> shortlist_;
  std::size_t shortlist_size_ = 0;
  /// For each layout that was tried, this has its simulated step divided by its likely one.
  std::map<Layout, double> tried_;
  std::vector<SimulatedLayout> ranking_;
  Seconds work_{};
};

}  // namespace lightcone
