#include "study/merge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "results/columns.hpp"
#include "results/sequences.hpp"
#include "study/backlog.hpp"

namespace lightcone {
namespace {

void check_whole(const Plan& plan, const StudyFolder& folder, const Backlog& backlog) {
  const Shard split{0, static_cast<std::uint32_t>(folder.shards())};
  std::size_t count = 0;
  std::set<std::uint32_t> shards;
  std::vector<std::string> gaps;
  for (std::uint32_t point = 0; point < plan.points().size(); ++point) {
    const std::vector<std::uint32_t> missing = backlog.missing(point);
    if (!missing.empty()) gaps.push_back(fmt::format("point {} lacks {}", point, first_few(missing, 5)));
    for (const std::uint32_t replica : missing) shards.insert(split.owner_of(point, replica));
    count += missing.size();
  }
  if (count == 0) return;
  const auto names = each(std::vector(shards.begin(), shards.end()),
                          [&](std::uint32_t shard) { return fmt::format("{}/{}", shard, split.count); });
  throw std::runtime_error(fmt::format(
      "{}: {} missing ({}); {}, then merge again", folder.path().string(),
      count == 1 ? "1 replica is" : with_commas(count) + " replicas are", first_few(gaps, 3),
      split.count > 1 ? fmt::format("run --shard {}", first_few(names, 1000)) : "run the study to its end"));
}

PointEntry entry_of(const Plan::Point& point, const StudyFolder::Holding& holding, std::uint32_t replicas) {
  PointEntry entry{point.name, {.scenario = point.scenario}, holding.reason, replicas};
  if (!entry.reason.empty()) return entry;
  for (const std::filesystem::path& part : holding.parts) widen(entry.header, PartReader(part).header());
  return entry;
}

/// Calls `use(point, records)` for each part, with those of its replicas that are wanted and that no other has given.
template <class Use>
void for_each_part(const StudyFolder& folder, const std::vector<PointEntry>& points, const PointHeader& columns,
                   const Use& use) {
  for (std::uint32_t point = 0; point < points.size(); ++point) {
    if (!points[point].reason.empty()) continue;
    std::vector<bool> given(points[point].replicas);
    for (const std::filesystem::path& part : folder.holding(point).parts) {
      std::vector<ReplicaRecord> records = PartReader(part).records(columns);
      std::erase_if(records, [&](const ReplicaRecord& record) {
        return std::cmp_greater_equal(record.replica, given.size()) || given[record.replica];
      });
      for (const ReplicaRecord& record : records) given[record.replica] = true;
      use(point, records);
    }
  }
}

}  // namespace

Summary merge(const Plan& plan, const StudyFolder& folder, Provenance provenance) {
  const Backlog backlog(plan, folder);
  check_whole(plan, folder, backlog);
  ResultsExtent extent;
  for (std::uint32_t point = 0; point < plan.points().size(); ++point) {
    extent.points.push_back(entry_of(plan.points()[point], folder.holding(point), backlog.wanted(point)));
  }
  extent.replicas.resize(std::ranges::max(each(extent.points, &PointEntry::replicas)));
  if (extent.replicas.empty()) throw InputError(extent.points.front().reason + ". No design point is feasible");
  std::iota(extent.replicas.begin(), extent.replicas.end(), 0);

  const PointHeader columns = extent.columns();
  std::map<std::pair<std::uint32_t, std::int64_t>, std::vector<AuditRecord>> audits;
  for_each_part(folder, extent.points, columns, [&](std::uint32_t point, const std::vector<ReplicaRecord>& records) {
    for (const ReplicaRecord& record : records) {
      extent.include(point, record);
      if (!record.audits.empty()) audits[{point, record.replica}] = record.audits;
    }
  });
  ResultsWriter writer(folder.path() / "results.h5", plan.header(), extent);
  for_each_part(folder, extent.points, columns, [&](auto point, const auto& records) { writer.write(point, records); });

  Summary summary = summarise(writer.file(), plan.header(), extent);
  for (const auto& [owner, list] : audits) {
    std::ranges::copy(list, std::back_inserter(summary.points[owner.first].audits));
  }
  write_statistics(writer.file(), summary);
  provenance.emplace_back("run_command", PartReader(folder.holding(summary.reference).parts.front()).command());
  writer.close(provenance);
  publish_text(folder.path() / "summary.csv", to_csv(summary));
  writer.publish();
  return summary;
}

}  // namespace lightcone
