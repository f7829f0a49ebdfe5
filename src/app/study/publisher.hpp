// Batches finished replicas, and writes them to the study's folder as parts.

#pragma once

#include <chrono>
#include <functional>
#include <map>

#include "study/study_folder.hpp"

namespace lightcone {

/// Collects one rank's finished replicas, and publishes them in parts of at most a minute's work, a twentieth of the
/// job and a few megabytes. A kill then costs little, and memory stays small. One thread at a time may use it.
class Publisher {
 public:
  Publisher(const Plan& plan, StudyFolder& folder, std::function<Provenance()> provenance, std::size_t job_replicas);

  /// The header must last until the next flush.
  void add(std::uint32_t point, const PointHeader& header, ReplicaRecord record);
  void flush();

  /// Records the header of a point that a decision drops.
  void add_facts(std::uint32_t point, const PointHeader& header);

  /// Records why a point is infeasible. If several replicas find a reason, that of the lowest counts.
  void mark_infeasible(std::uint32_t point, const std::string& reason, std::uint32_t replica);

 private:
  using Clock = std::chrono::steady_clock;

  struct Batch {
    const PointHeader* header = nullptr;
    std::vector<ReplicaRecord> records;
  };

  const Plan& plan_;
  StudyFolder& folder_;
  std::function<Provenance()> provenance_;
  std::size_t most_records_;
  std::map<std::pair<std::uint32_t, bool>, Batch> in_hand_;  // by point, with its brief replicas apart
  std::map<std::uint32_t, std::uint32_t> marked_;            // the replica that showed a point to be infeasible
  std::size_t records_ = 0;
  std::size_t bytes_ = 0;
  Clock::time_point flushed_ = Clock::now();
};

}  // namespace lightcone
