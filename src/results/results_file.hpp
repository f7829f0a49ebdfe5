#pragma once

#include <map>

#include "results/atomic_file.hpp"
#include "results/hdf5.hpp"
#include "results/records.hpp"

/// The format of results.h5 and of its parts, which docs/results.md describes.
namespace lightcone {

using Provenance = std::vector<std::pair<std::string, hdf5::Attribute>>;

/// Which replicas a file holds, in ascending order, and how many bins their longest series has.
struct ResultsExtent {
  std::vector<std::int64_t> replicas;
  std::size_t bins = 0;
};

class ResultsWriter {
 public:
  ResultsWriter(const std::filesystem::path& path, const PointHeader& header, ResultsExtent extent);

  /// The replicas of the extent may come in any order.
  void write(const ReplicaRecord& record);

  /// Only now does the file appear.
  void publish(const Provenance& provenance);

 private:
  void add_replica_group(const std::string& group);

  const PointHeader& header_;
  ResultsExtent extent_;
  AtomicFile atomic_;
  hdf5::File file_;
  std::map<std::int64_t, std::vector<EventRecord>> events_;
  std::map<std::int64_t, std::vector<AuditRecord>> audits_;
};

std::string read_scenario(const std::filesystem::path& path);
double read_fact(const std::filesystem::path& path, const std::string& name);
ResultsExtent read_extent(const std::filesystem::path& path);
std::vector<ReplicaRecord> read_replicas(const std::filesystem::path& path, const PointHeader& header);

}  // namespace lightcone
