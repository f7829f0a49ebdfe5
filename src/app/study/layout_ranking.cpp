// Runs the search that "auto" would, explains each step that it simulates, and then searches on for the runners-up.
#include "study/layout_ranking.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "flow/flow_model.hpp"
#include "step/explanation/limit.hpp"
#include "study/chosen_layout.hpp"
#include "study/design_point.hpp"

namespace lightcone {
namespace {

constexpr std::size_t usual_count = 5;

/// What the simulation of a layout says besides its step.
struct Explained {
  Limit limit;
  Seconds sync_wait;
  double tokens;
  std::uint32_t gpus;
};

/// Simulates steps for a search, and keeps the explanation of each.
class Explainer {
 public:
  explicit Explainer(const Team& team) : team_(team) {}

  Seconds simulate(const Design& design, const LayoutTrial& trial) {
    const auto& [sites, layout, spec, job, fabric] = trial;
    const NetworkModel network(sites.settings, fabric);
    Outcome outcome = simulate_flows(team_, job.step, fabric, job.placement, {}, {.measure_links = true});
    // To blame stragglers would take a second simulation.
    outcome.straggling = {};
    StepReport report = explain_without_advice(StepTrial(team_, network, job, fabric, outcome, 1));
    if (design.site_documents.empty()) {
      JobSpec changed = sites.job.value();
      changed.kind = spec;
      const SyncPlan sync(design.across, std::array{SyncedSites{fabric, job, changed}});
      count_sync(report, sync, sync.healthy_round().time);
    }
    known_[{sites.first_site, layout}] = {report.limit, report.sync_wait, job.model.value().tokens_per_step, job.gpus};
    return report.time;
  }

  RankedLayout describe(const JobLayout& found) const {
    const std::size_t slowest = found.slowest();
    const Explained& of_slowest = known_.at({slowest, found.sites[slowest].layout});
    RankedLayout ranked{found.settings, found.sites[slowest].step, of_slowest.limit};
    for (std::uint32_t group = 0; const SimulatedLayout& site : found.sites) {
      const Explained& own = known_.at({group++, site.layout});
      ranked.tokens_per_second += own.tokens / (ranked.step + of_slowest.sync_wait).count();
      ranked.memory = std::max(ranked.memory, site.memory);
      ranked.gpus += own.gpus;
    }
    return ranked;
  }

 private:
  const Team& team_;
  std::map<std::pair<std::size_t, Layout>, Explained> known_;
};

/// Refuses what any other command would, and what a ranking of predicted steps cannot take.
void check_scenario(const Document& scenario) {
  const DesignPoint design(with_any_layout(scenario.with({})));
  for (const SiteGroup& group : design.groups) {
    refuse_packets(group.settings, "a search runs on flows, and only step, collective and traffic on packets");
    if (const auto time = group.settings.table("job").find("step_time"))
      time->refuse("was measured with one layout, and a search predicts the steps of all; remove it");
  }
}

}  // namespace

LayoutRanking rank_layouts(const Team& team, const Document& scenario, std::optional<std::size_t> count) {
  Explainer explainer(team);
  SearchOptions options = with_progress(team, {});
  std::optional<JobSearch> search;
  options.simulate = [&](const LayoutTrial& trial) { return explainer.simulate(search->design(), trial); };
  search.emplace(team, scenario, std::move(options));
  check_scenario(scenario);
  const std::string taken = to_text(search->find(1).front().settings);

  LayoutRanking ranking{search->design().name, search->design().notes()};
  if (!has_auto_keys(scenario))
    ranking.notes.emplace_back(
        R"(no key of [job] is "auto", so there is one layout; try --set job.pp=auto --set job.dp=auto)");
  for (const JobLayout& found : search->find(count.value_or(usual_count), count.value_or(1))) {
    if (to_text(found.settings) == taken) ranking.taken_by_auto = ranking.layouts.size();
    RankedLayout& ranked = ranking.layouts.emplace_back(explainer.describe(found));
    ranked.is_close = ranking.layouts.size() > 1 && ranked.step < ranking.layouts[0].step * (1 + close_share);
  }
  if (!count) ranking.estimates = search->next_best(usual_count - ranking.layouts.size());
  Seconds floor{};
  for (const LayoutSearch& site : search->searches()) {
    ranking.considered += site.considered();
    ranking.simulated += site.ranking().size();
    ranking.ruled_out += site.ruled_out();
    floor = std::max(floor, std::min(site.floor(), site.ranking().front().step));
  }
  ranking.most_gain = 1 - (floor / ranking.layouts[0].step);
  return ranking;
}

}  // namespace lightcone
