#include "study/study_folder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <set>

#include "lightcone/error.hpp"
#include "study/study_spec.hpp"

namespace lightcone {
namespace {

namespace fs = std::filesystem;

/// Empty if there is none.
std::string first_difference(const std::string& theirs, const std::string& ours) {
  if (theirs == ours) return "";
  const std::size_t start = theirs.rfind('\n', std::ranges::mismatch(theirs, ours).in1 - theirs.begin() - 1) + 1;
  const auto line = [&](const std::string& text) { return text.substr(start, text.find('\n', start) - start); };
  return fmt::format("with `{}` where this one has `{}`", line(theirs), line(ours));
}

}  // namespace

void StudyFolder::claim(const Design& design) const {
  std::error_code error;
  fs::create_directories(path_ / "parts", error);
  if (error) throw InputError(fmt::format("{}: cannot make it an output folder: {}", path_.string(), error.message()));
  std::vector<fs::path> files = parts();
  if (fs::exists(path_ / "results.h5")) files.push_back(path_ / "results.h5");
  std::set<std::string> seen;
  for (const fs::path& file : files) {
    const auto [stored, is_new] = seen.insert(read_scenario(file));
    if (!is_new) continue;
    // Resolving it again gives it the defaults of keys that came after it was written.
    const Design owner(
        Document::parse(*stored, file, {fmt::format("study.replicas={}", read_study(design.settings).replicas)}));
    const std::string difference = first_difference(owner.document.to_toml(), design.document.to_toml());
    if (difference.empty()) continue;
    throw InputError(fmt::format("{}: holds another scenario, {}; choose another folder, or remove this one",
                                 path_.string(), difference));
  }
}

std::vector<std::uint32_t> StudyFolder::missing(std::uint32_t replicas) const {
  std::vector<bool> done(replicas);
  for (const fs::path& part : parts()) {
    for (const std::int64_t replica : read_extent(part).replicas) {
      if (replica < replicas) done[replica] = true;
    }
  }
  std::vector<std::uint32_t> left;
  for (std::uint32_t replica = 0; replica < replicas; ++replica) {
    if (!done[replica]) left.push_back(replica);
  }
  return left;
}

std::optional<Seconds> StudyFolder::healthy_step() const {
  const std::vector<fs::path> files = parts();
  return files.empty() ? std::nullopt : std::optional(Seconds{read_fact(files.front(), "healthy_step_time_s")});
}

std::size_t StudyFolder::count_published() const {
  std::size_t count = 0;
  for (const fs::path& part : parts()) {
    const std::string name = part.stem();
    count += std::strtoul(name.c_str() + name.rfind('-') + 1, nullptr, 10);
  }
  return count;
}

void StudyFolder::publish_part(const PointHeader& header, std::vector<ReplicaRecord> records,
                               const Provenance& provenance) const {
  std::ranges::sort(records, {}, &ReplicaRecord::replica);
  ResultsExtent extent;
  for (const ReplicaRecord& record : records) {
    extent.replicas.push_back(record.replica);
    extent.bins = std::max(extent.bins, record.series.front().size());
  }
  const std::string name = fmt::format("point-0-first-{}-count-{}.h5", records.front().replica, records.size());
  ResultsWriter writer(path_ / "parts" / name, header, std::move(extent));
  for (const ReplicaRecord& record : records) writer.write(record);
  writer.publish(provenance);
}

Summary StudyFolder::merge(const PointHeader& header, std::uint32_t replicas, const Provenance& provenance) const {
  if (const std::vector<std::uint32_t> left = missing(replicas); !left.empty()) {
    throw std::runtime_error(
        fmt::format("{}: no part holds replica {}; is the folder shared by all ranks?", path_.string(), left.front()));
  }
  // A series is as long as its replica ran, and a part pads it to its longest.
  const auto for_each_record = [&](auto use) {
    for (const fs::path& part : parts()) {
      for (ReplicaRecord& record : read_replicas(part, header)) {
        if (record.replica >= replicas) continue;
        const auto bins = std::ranges::count_if(record.series.front(), [](double mean) { return !std::isnan(mean); });
        for (std::vector<double>& series : record.series) series.resize(bins);
        use(record);
      }
    }
  };
  ResultsExtent extent{std::vector<std::int64_t>(replicas), 0};
  std::iota(extent.replicas.begin(), extent.replicas.end(), 0);
  std::vector<ReplicaRecord> scalars(replicas);
  for_each_record([&](const ReplicaRecord& record) {
    extent.bins = std::max(extent.bins, record.series.front().size());
    scalars[record.replica] = {
        record.replica, record.metrics, record.time_budget, record.failures, record.lost_gpu_hours, {}, {},
        record.audits};
  });

  ResultsWriter writer(path_ / "results.h5", header, std::move(extent));
  for_each_record([&](const ReplicaRecord& record) { writer.write(record); });
  Summary summary = summarise(header, scalars);
  publish_text(path_ / "summary.csv", to_csv(summary));
  writer.publish(provenance);
  return summary;
}

std::vector<fs::path> StudyFolder::parts() const {
  std::vector<fs::path> found;
  for (const fs::directory_entry& entry : fs::directory_iterator(path_ / "parts")) {
    if (entry.path().extension() == ".h5") found.push_back(entry.path());
  }
  return found;
}

}  // namespace lightcone
