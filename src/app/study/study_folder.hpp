// Keeps track of the parts in a study's folder, and writes new ones.

#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "results/results_file.hpp"
#include "study/plan.hpp"
#include "study/study_identity.hpp"

namespace lightcone {

std::set<std::filesystem::path> parts_in(const std::filesystem::path& folder);
std::filesystem::path results_in(const std::filesystem::path& folder);
/// This file holds the [decision] of the latest run, since a changed one may need no new part that could record it.
std::filesystem::path decision_in(const std::filesystem::path& folder);

/// Returns the path in the form in which files record their folder.
std::filesystem::path full_path_of(const std::filesystem::path& folder);

/// Throws an error that names these parts, if there are any.
void refuse_damaged(const std::set<std::filesystem::path>& parts);

/// The parts that are published in a study's folder as replicas finish. Any number of jobs may share it: a part appears
/// whole, is never removed while it is sound, and is replaced only by one of the same replicas.
class StudyFolder {
 public:
  /// What the folder holds of one design point.
  struct Holding {
    std::vector<std::filesystem::path> parts;
    /// These have no replicas, only the facts by which a decision dropped the point.
    std::vector<std::filesystem::path> fact_parts;
    std::vector<bool> done;               // by replica, of those that the plan asks for
    std::set<std::uint32_t> brief;        // those of them that no part holds with their audit and event log
    std::string reason;                   // why the point is infeasible, if the plan or its healthy step has shown that
    std::optional<std::uint32_t> merged;  // its replicas in results.h5, if that was asked for as many as the plan is

    bool has(std::uint32_t replica, bool details = false) const {
      return replica < done.size() && done[replica] && !(details && brief.contains(replica));
    }
  };

  StudyFolder(std::filesystem::path path, const Plan& plan);

  const std::filesystem::path& path() const { return path_; }

  /// Looks at the folder, and changes nothing. Refuses one that cannot be written, that holds another study's work, or
  /// that holds work which would be lost.
  void inspect();

  /// Inspects the folder and makes it. Renames each damaged file to NAME.damaged, so that its work is done again.
  void open();

  /// Takes note of the parts that have appeared since. A damaged one counts for nothing.
  void look();

  const Holding& holding(std::uint32_t point) const { return holdings_[point]; }
  const std::set<std::filesystem::path>& damaged_files() const { return damaged_files_; }

  /// Returns the number of shards that the study was last known to be split into.
  std::int64_t shards() const { return shards_; }

  /// These write a part. A rank may call them without having called `open`.
  void publish(PointEntry point, std::vector<ReplicaRecord> records, const Provenance& provenance);
  void publish_facts(PointEntry point, const Provenance& provenance);
  void publish_reason(PointEntry point, std::uint32_t replica, const Provenance& provenance);

  /// Gives each point that the plan found infeasible a part, so that a merge need not build its design.
  void publish_planned_reasons(const Provenance& provenance);

 private:
  void read_if_sound(const std::filesystem::path& file,
                     const std::function<void(const PartReader&, const StudyIdentity::Numbers&)>& read);
  void take_in_part(const PartReader& part, const StudyIdentity::Numbers& numbers, const std::filesystem::path& file);
  void take_in_results(const PartReader& results, const StudyIdentity::Numbers& numbers);
  void set_damaged_files_aside();
  void mend_claim();
  void record_decision() const;
  std::string reason_name(const PointName& point, std::uint32_t replica) const;
  void write_part(const std::string& name, ResultsExtent extent, const std::vector<ReplicaRecord>& records,
                  const Provenance& provenance);

  std::filesystem::path path_;
  const Plan& plan_;
  StudyIdentity identity_;
  std::vector<Holding> holdings_;
  std::set<std::filesystem::path> sound_parts_;
  std::set<std::filesystem::path> damaged_files_;
  std::int64_t shards_ = 1;
  std::size_t most_replicas_ = 0;  // that the parts reach, whether the plan asks for them or not
  bool claimed_ = false;
};

/// Adds what a reader could not tell from the numbers of a part or of results.h5: what each metric is, and how many
/// points the whole study has.
void describe_study(hdf5::File& results, const Plan& plan);

}  // namespace lightcone
