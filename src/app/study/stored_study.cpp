// Rebuilds a study's plan from the files in its folder.

#include "study/stored_study.hpp"

#include <fmt/format.h>

#include <map>
#include <optional>
#include <set>
#include <tuple>

#include "results/digest.hpp"
#include "study/layout_files.hpp"
#include "study/stored_paths.hpp"
#include "study/study_folder.hpp"

namespace lightcone {
namespace {

namespace fs = std::filesystem;

/// Orders studies by their points, then by their replicas, and then by how long their precision lets them run.
std::tuple<std::size_t, std::uint32_t, double> size_of(const Document& study) {
  const StudySpec spec = read_study(study.settings());
  return {Sweep(study).size(), spec.replicas, -spec.precision.value_or(0)};
}

bool has_target(const std::string& scenario, const fs::path& folder) {
  const Document point = Document::parse(scenario, folder);
  return point.find({"campaign", "steps"}) != nullptr || point.find({"campaign", "tokens"}) != nullptr;
}

/// What the sound files of a folder say of their study.
class Records {
 public:
  explicit Records(fs::path folder) : folder_(std::move(folder)) {
    for (const fs::path& part : parts_in(folder_)) {
      if (!read(part)) damaged_parts_.insert(part);
    }
    if (exists(results_in(folder_))) read(results_in(folder_));
    if (largest_ && exists(decision_in(folder_))) take_latest_decision();
  }

  const std::set<fs::path>& damaged_parts() const { return damaged_parts_; }
  std::int64_t models_version() const { return header_.models_version; }

  Document study() const {
    if (!largest_) throw InputError(folder_.string(), "holds no finished work of lightcone run");
    return largest_->with({});
  }

  Plan plan() const {
    Document source = study();
    const Sweep sweep(source);
    StudyHeader header = header_;
    header.keys = sweep.keys();
    const UncertainInputs uncertain(source, sweep.keys());
    header.inputs = uncertain.columns();
    header.routings = read_study(source.settings()).routings;
    std::vector<Plan::Point> points(sweep.size());
    for (std::uint32_t number = 0; number < points.size(); ++number) {
      const PointName name = sweep.name(number);
      if (points_.contains(name.label)) {
        points[number] = points_.at(name.label);
      } else if (models_version() == first_models_version) {
        points[number].reason = unrecorded_reason(sweep, uncertain, number);
      }
      points[number].name = name;
    }
    return {std::move(source), std::move(header), std::move(points)};
  }

 private:
  /// Returns false if the file is damaged.
  bool read(const fs::path& file) {
    try {
      const PartReader stored(file);
      const Sweep& sweep = read_study_of(stored, file);
      for (const StoredPoint& point : stored.points()) {
        const auto [entry, is_new] = points_.try_emplace(sweep.name(point.number).label);
        entry->second.is_random = entry->second.is_random || stored.is_random();
        if (!is_new) continue;
        entry->second.scenario = where_it_is_now(point.scenario, stored, file);
        entry->second.has_target = has_target(point.scenario, file);
        // Only a point that the plan refused has no scenario. Any other infeasible point has a part, which the folder
        // will find.
        if (point.scenario.empty()) entry->second.reason = point.reason;
      }
      return true;
    } catch (const DamagedFile&) {
      return false;
    }
  }

  void take_latest_decision() {
    const Document latest = Document::load(decision_in(folder_));
    std::vector<Change> table;
    if (const SettingNode* const decision = latest.find({"decision"})) table.push_back({"decision", *decision});
    largest_ = largest_->without("decision").with(table);
    header_.scenario = largest_->to_toml();
  }

  /// Returns the sweep by which the file numbers its points.
  const Sweep& read_study_of(const PartReader& stored, const fs::path& file) {
    if (largest_ && stored.models_version() != models_version()) {
      throw InputError(file.string(),
                       fmt::format("was run with version {} of the models, and other files of the folder with version "
                                   "{}; move one version's files to another folder",
                                   stored.models_version(), models_version()));
    }
    if (const auto seen = sweeps_.find(stored.study_scenario()); seen != sweeps_.end()) return seen->second;
    const std::string scenario = where_it_is_now(stored.study_scenario(), stored, file);
    Document study = Document::parse(scenario, file);
    const Sweep& sweep = sweeps_.emplace(stored.study_scenario(), study).first->second;
    if (largest_ && size_of(study) <= size_of(*largest_)) return sweep;
    largest_ = std::move(study);
    header_ = {.name = stored.name(), .scenario = scenario, .models_version = stored.models_version()};
    return sweep;
  }

  std::string where_it_is_now(const std::string& scenario, const PartReader& stored, const fs::path& file) const {
    const fs::path old_folder = stored.folder();
    const fs::path new_folder = full_path_of(folder_);
    if (scenario.empty() || old_folder.empty() || old_folder == new_folder) return scenario;
    return with_paths_moved(Document::parse(scenario, file), old_folder, new_folder).to_toml();
  }

  /// Version 1.0.0 wrote no part for a point that its plan found infeasible, so only planning again can tell such a
  /// point from one that has yet to run. It is planned alone, since the study as a whole may now be refused.
  std::string unrecorded_reason(const Sweep& sweep, const UncertainInputs& uncertain, std::uint32_t number) const {
    const Document point = study().with(sweep.changes(number));
    try {
      for (const double share : {0.5, 0.0, 1.0}) {
        const Plan alone(point.with(uncertain.changes(uncertain.at(share))).without("study"));
        if (uncertain.empty()) break;
      }
    } catch (const MalformedInput&) {
      throw;
    } catch (const InputError& error) {
      return reason_of(error);
    }
    return "";
  }

  fs::path folder_;
  std::optional<Document> largest_;
  StudyHeader header_;                         // of the largest study
  std::map<std::string, Sweep> sweeps_;        // by the text of their study
  std::map<std::string, Plan::Point> points_;  // by label, since a sweep that gains a value numbers its points anew
  std::set<fs::path> damaged_parts_;
};

}  // namespace

Plan plan_to_merge(const fs::path& folder) {
  const Records records(folder);
  refuse_damaged(records.damaged_parts());
  return records.plan();
}

Plan plan_to_replay(const fs::path& folder, const Team& team) {
  const Records records(folder);
  check_models_version(folder, records.models_version());
  return Plan(records.study(), team, layouts_in(folder, team));
}

}  // namespace lightcone
