// Declares the writer and the reader of results files.

#pragma once

#include <map>

#include "results/atomic_file.hpp"
#include "results/hdf5.hpp"
#include "results/provenance.hpp"
#include "results/records.hpp"

/// The format of results.h5 and of its parts, which docs/results.md describes.
namespace lightcone {

struct PointEntry {
  PointName name;
  PointHeader header;
  std::string reason;  // why it is infeasible, if it is
  std::size_t replicas = 0;
};

/// What a file holds, which must be known before it is written.
struct ResultsExtent {
  struct Rows {
    std::size_t events = 0;
    std::size_t audits = 0;
  };

  /// Makes room for a record of the point at this place in `points`.
  void include(std::size_t point, const ReplicaRecord& record);

  /// Returns the union of the columns of all its points.
  PointHeader columns() const;

  std::vector<PointEntry> points;
  std::vector<std::int64_t> replicas;  // ascending
  std::size_t bins = 0;
  std::map<std::pair<std::size_t, std::int64_t>, Rows> rows;  // by point and replica, where there are any
};

class ResultsWriter {
 public:
  ResultsWriter(const std::filesystem::path& path, const StudyHeader& study, ResultsExtent extent);

  /// Writes records of the point at this place in the extent. They have the extent's columns, and may come in any
  /// order.
  void write(std::size_t point, const std::vector<ReplicaRecord>& records);

  /// Gives the open file, so that a caller can read what is written and add to it.
  hdf5::File& file() { return file_; }

  void close(const Provenance& provenance);

  /// Makes the closed file appear under its name.
  void publish() { atomic_.publish(); }

 private:
  void add_group(const std::string& group, bool over_replicas);
  void add_points(const StudyHeader& study);
  void add_replicas();
  void add_inputs(const StudyHeader& study);
  void add_rows();
  void write_rows(std::size_t point, const ReplicaRecord& record);

  ResultsExtent extent_;  // from `add_rows` on, its `rows` are where each replica's begin
  PointHeader columns_;
  std::uint32_t routings_;
  AtomicFile atomic_;
  hdf5::File file_;
};

/// A row of a file's /designs.
struct StoredPoint {
  std::uint32_t number;
  std::string scenario;
  std::string reason;
  std::uint32_t replicas;
};

/// Reads a part, which is a file of one point.
class PartReader {
 public:
  explicit PartReader(const std::filesystem::path& path) : file_(path, hdf5::File::Mode::read) {}

  /// These also read a file of several points.
  std::string name() const;
  std::int64_t models_version() const;
  std::string study_scenario() const;
  std::vector<StoredPoint> points() const;
  std::vector<std::int64_t> replicas() const;

  /// These describe the run that wrote the file. The folder is empty in a file of version 1.0.0.
  std::int64_t shards() const;
  std::string command() const;
  std::string folder() const;
  bool is_random() const;
  /// Tells whether its replicas are brief. A part has only such, or none.
  bool is_brief() const;

  double fact(const std::string& name) const;
  std::vector<double> metric(const std::string& name) const;
  PointHeader header() const;

  /// Returns the replicas with these columns and bins. A column that the file lacks is NaN.
  std::vector<ReplicaRecord> records(const PointHeader& columns) const;

 private:
  std::vector<Column> columns_of(const std::string& group) const;
  double series_interval_s() const;
  void read_causes(const PointHeader& columns, std::vector<ReplicaRecord>& records) const;
  void read_rows(std::vector<ReplicaRecord>& records) const;

  hdf5::File file_;
};

}  // namespace lightcone
