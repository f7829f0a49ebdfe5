#pragma once

#include <filesystem>
#include <vector>

#include "results/results_file.hpp"
#include "study/design.hpp"
#include "study/summary.hpp"

namespace lightcone {

/// A study's output: the parts that are published as replicas finish, and what they are merged into.
class StudyFolder {
 public:
  explicit StudyFolder(std::filesystem::path path) : path_(std::move(path)) {}

  /// Makes the folder, and refuses one that holds another design's work. The number of replicas may differ.
  void claim(const Design& design) const;

  /// Those of the first `replicas` that no part holds.
  std::vector<std::uint32_t> missing(std::uint32_t replicas) const;

  /// The healthy step of the work that it holds, if it holds any.
  std::optional<Seconds> healthy_step() const;

  /// Counts by the parts' names alone.
  std::size_t count_published() const;

  void publish_part(const PointHeader& header, std::vector<ReplicaRecord> records, const Provenance& provenance) const;

  /// Writes results.h5 and summary.csv from the first `replicas`.
  Summary merge(const PointHeader& header, std::uint32_t replicas, const Provenance& provenance) const;

 private:
  std::vector<std::filesystem::path> parts() const;

  std::filesystem::path path_;
};

}  // namespace lightcone
