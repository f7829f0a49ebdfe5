// Joins a study's parts into results.h5 and summary.csv.

#include "study/merge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <numeric>

#include "results/columns.hpp"
#include "results/sequences.hpp"
#include "study/backlog.hpp"
#include "study/decision/decision.hpp"
#include "study/metrics.hpp"

namespace lightcone {
namespace {

/// What the results take of one point.
struct Wanted {
  std::uint32_t replicas = 0;
  bool details = true;
};

/// Where a precision stops a point depends on the version of the models, so another version's study is taken as far
/// as it got.
std::vector<Wanted> wanted_replicas(const Plan& plan, const StudyFolder& folder) {
  std::optional<Backlog> backlog;
  if (!plan.spec().precision || plan.header().models_version == current_models_version) backlog.emplace(plan, folder);
  std::vector<Wanted> counts;
  for (std::uint32_t point = 0; point < plan.points().size(); ++point) {
    const StudyFolder::Holding& holding = folder.holding(point);
    if (!holding.reason.empty()) {
      counts.push_back({0});
    } else if (holding.merged > 0U) {
      counts.push_back({*holding.merged});
    } else if (backlog) {
      counts.push_back({backlog->wanted(point), backlog->wants_details(point)});
    } else {
      const auto first_gap = std::find(holding.done.begin(), holding.done.end(), false) - holding.done.begin();
      counts.push_back({std::max(static_cast<std::uint32_t>(first_gap), 1U)});
    }
  }
  return counts;
}

void check_whole(const Plan& plan, const StudyFolder& folder, const std::vector<Wanted>& wanted) {
  const Shard split{0, static_cast<std::uint32_t>(folder.shards())};
  std::size_t count = 0;
  std::set<std::uint32_t> shards;
  std::vector<std::string> gaps;
  for (std::uint32_t point = 0; point < plan.points().size(); ++point) {
    std::vector<std::uint32_t> missing;
    for (std::uint32_t replica = 0; replica < wanted[point].replicas; ++replica) {
      if (!folder.holding(point).has(replica, wanted[point].details)) missing.push_back(replica);
    }
    if (!missing.empty()) gaps.push_back(fmt::format("point {} lacks {}", point, first_few(missing, 5)));
    for (const std::uint32_t replica : missing) shards.insert(split.owner_of(point, replica));
    count += missing.size();
  }
  if (count == 0) return;
  const auto names = each(std::vector(shards.begin(), shards.end()),
                          [&](std::uint32_t shard) { return fmt::format("{}/{}", shard, split.count); });
  throw std::runtime_error(
      fmt::format("{}: {} missing ({}); {}{}, then merge again", folder.path().string(),
                  count == 1 ? "1 replica is" : with_commas(count) + " replicas are", first_few(gaps, 3),
                  split.count > 1 ? fmt::format("run --shard {}", first_few(names, 1000)) : "run the study to its end",
                  plan.header().models_version == current_models_version ? "" : " with the Lightcone that began it"));
}

std::shared_ptr<const Decision> decision_of(const Plan& plan, const StudyFolder& folder) {
  if (!plan.spec().decision) return nullptr;
  const Entrants entrants(plan, folder);
  const Race race(plan.spec(), plan.has_uncertain_inputs(), entrants.all());
  return std::make_shared<const Decision>(decide(race, plan.spec(), plan.header().inputs));
}

PointEntry entry_of(const Plan::Point& point, const StudyFolder::Holding& holding, std::uint32_t replicas) {
  PointEntry entry{point.name, {.scenario = point.scenario}, holding.reason, replicas};
  if (!entry.reason.empty()) return entry;
  for (const std::filesystem::path& part : holding.parts) widen(entry.header, PartReader(part).header());
  sort_metrics(entry.header);
  return entry;
}

/// A point that a decision has dropped is stored as infeasible, but with its facts.
PointEntry dropped_entry(const Plan::Point& point, const StudyFolder::Holding& holding, const std::string& why) {
  PointHeader known{};
  for (const auto* parts : {&holding.fact_parts, &holding.parts}) {
    for (const std::filesystem::path& part : *parts) widen(known, PartReader(part).header());
  }
  return {point.name, {.scenario = point.scenario, .facts = known.facts, .bill = known.bill, .step = known.step}, why};
}

/// Returns the command of a run that wrote to the folder.
std::string run_command(const Summary& summary, const StudyFolder& folder) {
  const bool has_replicas = summary.reference < summary.points.size();
  return PartReader(has_replicas ? folder.holding(summary.reference).parts.front() : *parts_in(folder.path()).begin())
      .command();
}

/// Calls `use(point, records)` for each part, with those of its replicas that are wanted and that no other has given.
/// Details that are not wanted are left out, so that the results do not depend on what the folder held before.
template <class Use>
void for_each_part(const StudyFolder& folder, const std::vector<Wanted>& wanted, const PointHeader& columns,
                   const Use& use) {
  for (std::uint32_t point = 0; point < wanted.size(); ++point) {
    if (wanted[point].replicas == 0) continue;
    std::vector<bool> given(wanted[point].replicas);
    for (const std::filesystem::path& part : folder.holding(point).parts) {
      std::vector<ReplicaRecord> records = PartReader(part).records(columns);
      std::erase_if(records, [&](const ReplicaRecord& record) {
        return std::cmp_greater_equal(record.replica, given.size()) || given[record.replica] ||
               (record.is_brief && wanted[point].details);
      });
      for (ReplicaRecord& record : records) {
        given[record.replica] = true;
        if (wanted[point].details) continue;
        record.events.clear();
        record.audits.clear();
      }
      use(point, records);
    }
  }
}

}  // namespace

Summary merge(const Plan& plan, const StudyFolder& folder, const Adviser& adviser, Provenance provenance) {
  const std::vector<Wanted> wanted = wanted_replicas(plan, folder);
  check_whole(plan, folder, wanted);
  const std::shared_ptr<const Decision> decision = decision_of(plan, folder);
  ResultsExtent extent;
  for (std::uint32_t point = 0; point < plan.points().size(); ++point) {
    const StudyFolder::Holding& holding = folder.holding(point);
    extent.points.push_back(
        wanted[point].replicas == 0 && holding.reason.empty()
            ? dropped_entry(plan.points()[point], holding, "dropped: " + decision->points[point].dropped)
            : entry_of(plan.points()[point], holding, wanted[point].replicas));
  }
  extent.replicas.resize(std::ranges::max(each(extent.points, &PointEntry::replicas)));
  if (extent.replicas.empty() && !(decision && decision->nearest))
    throw InputError(extent.points.front().reason + ". No design point is feasible");
  std::iota(extent.replicas.begin(), extent.replicas.end(), 0);

  const PointHeader columns = extent.columns();
  std::map<std::pair<std::uint32_t, std::int64_t>, std::vector<AuditRecord>> audits;
  for_each_part(folder, wanted, columns, [&](std::uint32_t point, const std::vector<ReplicaRecord>& records) {
    for (const ReplicaRecord& record : records) {
      extent.include(point, record);
      if (!record.audits.empty()) audits[{point, record.replica}] = record.audits;
    }
  });
  ResultsWriter writer(results_in(folder.path()), plan.header(), extent);
  for_each_part(folder, wanted, columns, [&](auto point, const auto& records) { writer.write(point, records); });

  Summary summary = summarise(writer.file(), plan.header(), extent);
  summary.decision = decision;
  for (const auto& [owner, list] : audits) {
    std::ranges::copy(list, std::back_inserter(summary.points[owner.first].audits));
  }
  describe_study(writer.file(), plan);
  write_statistics(writer.file(), summary);
  if (decision) write_decision(writer.file(), *decision);
  summary.advice = adviser.advise(summary, results_in(folder.path()));
  write_advice(writer.file(), summary.advice);
  provenance.emplace_back("run_command", run_command(summary, folder));
  provenance.emplace_back("folder", full_path_of(folder.path()).string());
  writer.close(provenance);
  publish_text(folder.path() / "summary.csv", to_csv(summary));
  writer.publish();
  return summary;
}

}  // namespace lightcone
