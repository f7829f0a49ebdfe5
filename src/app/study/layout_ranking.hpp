// Ranks the layouts of a scenario, and explains each, which is what `lightcone layout` reports.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "design/layout/auto_keys.hpp"
#include "step/explanation/step_report.hpp"

namespace lightcone {

/// The model cannot tell two layouts of one job apart if their steps differ by less than this share. docs/validation.md
/// derives it from published runs.
inline constexpr double close_share = 0.05;

struct RankedLayout {
  std::vector<Change> settings;
  /// These two are those of the slowest site.
  Seconds step;
  Limit limit;
  /// This counts the wait for a synchronous sync between alike sites.
  double tokens_per_second;
  Bytes memory;
  std::uint64_t gpus;
  /// This is set if the model cannot tell it from the best. The best itself is not marked.
  bool is_close;
};

struct LayoutRanking {
  std::string name;
  std::vector<std::string> notes;
  /// The best comes first.
  std::vector<RankedLayout> layouts;
  /// These fill the list, if simulating more would have taken long.
  std::vector<EstimatedLayout> estimates;
  /// This is the place of the layout that "auto" takes. It is 0, unless a longer search has found a better one, and
  /// none if that search has pushed it off the list.
  std::optional<std::size_t> taken_by_auto;
  std::uint64_t considered = 0;
  std::uint64_t simulated = 0;
  RuledOut ruled_out;
  /// No layout that was left unsimulated can be faster than the best by more than this share.
  double most_gain = 0;

  /// Returns how many layouts were passed over for their speed.
  std::uint64_t slower() const { return considered - simulated - ruled_out.all(); }
};

/// Lists `count` layouts, if so many fit. Without a count it lists five, and simulates those as far as that costs
/// little. All ranks must call this together.
LayoutRanking rank_layouts(const Team& team, const Document& scenario, std::optional<std::size_t> count);

}  // namespace lightcone
