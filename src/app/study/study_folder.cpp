// Keeps track of the parts in a study's folder, and writes new ones.

#include "study/study_folder.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lightcone/random.hpp"
#include "lightcone/text_file.hpp"
#include "results/digest.hpp"
#include "results/sequences.hpp"
#include "study/layout_files.hpp"
#include "study/metrics.hpp"

namespace lightcone {
namespace {

namespace fs = std::filesystem;

/// The claim is the file that says which study owns the folder. The first job writes it before its first part, which
/// keeps apart two studies that start at once.
fs::path claim_of(const fs::path& folder) { return folder / "parts" / "owner.toml"; }

/// A sweep that gains a value numbers its points anew, so a number alone does not tell two points' files apart.
std::uint64_t digest_of(const PointName& point) { return stream_key(0, point.label); }

/// Two jobs may group replicas differently, so the name depends on all of them.
std::string part_name(const PointName& point, const std::vector<std::int64_t>& replicas, bool are_brief) {
  std::uint64_t digest = digest_of(point);
  for (const std::int64_t replica : replicas) digest = mix(digest, replica);
  return fmt::format("point-{}-first-{}-{:016x}{}-count-{}.h5", point.number, replicas.front(), digest,
                     are_brief ? "-brief" : "", replicas.size());
}

bool holds_another_point(const fs::path& part, const PointName& point) {
  return exists(part) &&
         hdf5::File(part, hdf5::File::Mode::read).read<std::string>("designs/label").at(0) != point.label;
}

}  // namespace

std::set<fs::path> parts_in(const fs::path& folder) {
  std::set<fs::path> found;
  for (const fs::path& place : {folder / "parts", folder / "parts" / "facts"}) {
    if (!is_directory(place)) continue;
    for (const fs::directory_entry& entry : fs::directory_iterator(place)) {
      // A copy made on macOS may leave a hidden file of attributes beside each part.
      const bool is_hidden = entry.path().filename().string().starts_with('.');
      if (entry.path().extension() == ".h5" && !is_hidden) found.insert(entry.path());
    }
  }
  return found;
}

fs::path decision_in(const fs::path& folder) { return folder / "parts" / "decision.toml"; }

fs::path results_in(const fs::path& folder) { return folder / "results.h5"; }

fs::path full_path_of(const fs::path& folder) { return (absolute(folder) / "").lexically_normal().parent_path(); }

void describe_study(hdf5::File& results, const Plan& plan) {
  describe_metrics(results);
  results.set_attribute("designs", "points_in_study", static_cast<std::int64_t>(plan.points().size()));
}

void refuse_damaged(const std::set<fs::path>& parts) {
  if (parts.empty()) return;
  const std::vector<std::string> names(parts.begin(), parts.end());
  throw std::runtime_error(fmt::format(
      "{}: damaged; give the study's `lightcone run` again, which keeps every sound part and repeats only the rest",
      first_few(names, 10)));
}

StudyFolder::StudyFolder(fs::path path, const Plan& plan)
    : path_(std::move(path)), plan_(plan), identity_(path_, plan) {
  for (const Plan::Point& point : plan.points()) holdings_.push_back({.reason = point.reason});
}

void StudyFolder::inspect() {
  check_output_folder(path_);
  check_output_folder(path_ / "parts");
  look();
  if (exists(results_in(path_)))
    read_if_sound(results_in(path_),
                  [&](const PartReader& results, const auto& numbers) { take_in_results(results, numbers); });
  // The claim has no digest, so it decides only while no part can.
  if (const fs::path claim = claim_of(path_); sound_parts_.empty() && exists(claim))
    identity_.check_study(read_text_file(claim), claim);
}

void StudyFolder::open() {
  inspect();
  make_output_folder(path_ / "parts");
  set_damaged_files_aside();
  mend_claim();
  record_decision();
  for (const auto& [search, layout] : plan_.layouts()) store_layout(path_, search, layout);
  remove_stale_drafts(path_);
  remove_stale_drafts(path_ / "parts");
}

void StudyFolder::look() {
  for (const fs::path& file : parts_in(path_)) {
    if (!sound_parts_.contains(file))
      read_if_sound(file, [&](const PartReader& part, const auto& numbers) { take_in_part(part, numbers, file); });
  }
}

void StudyFolder::read_if_sound(const fs::path& file,
                                const std::function<void(const PartReader&, const StudyIdentity::Numbers&)>& read) {
  try {
    const PartReader stored(file);
    read(stored, identity_.check(stored, file));
    damaged_files_.erase(file);
  } catch (const DamagedFile&) {
    damaged_files_.insert(file);
  } catch (const std::system_error&) {
    if (exists(file)) throw;  // otherwise another job has just set it aside
  }
}

void StudyFolder::take_in_part(const PartReader& part, const StudyIdentity::Numbers& numbers, const fs::path& file) {
  const StoredPoint point = part.points().at(0);
  const std::vector<std::int64_t> replicas = part.replicas();
  sound_parts_.insert(file);
  shards_ = std::max(shards_, part.shards());
  Holding& holding = holdings_[numbers[point.number]];
  if (!point.reason.empty()) {
    if (holding.reason.empty()) holding.reason = point.reason;
    return;
  }
  (replicas.empty() ? holding.fact_parts : holding.parts).push_back(file);
  const bool are_brief = part.is_brief();
  for (const std::size_t replica : replicas) {
    most_replicas_ = std::max(most_replicas_, replica + 1);
    if (replica >= plan_.spec().replicas) continue;
    holding.done.resize(std::max(holding.done.size(), replica + 1));
    if (!are_brief) holding.brief.erase(replica);
    if (are_brief && !holding.done[replica]) holding.brief.insert(replica);
    holding.done[replica] = true;
  }
}

void StudyFolder::take_in_results(const PartReader& results, const StudyIdentity::Numbers& numbers) {
  const StudySpec& ours = plan_.spec();
  const StudySpec theirs = read_study(Document::parse(results.study_scenario(), results_in(path_)).settings());
  if (theirs.replicas == ours.replicas && theirs.precision == ours.precision && !theirs.decision && !ours.decision) {
    for (const StoredPoint& point : results.points()) holdings_[numbers[point.number]].merged = point.replicas;
    return;
  }
  // A precision may stop a run long before its limit, unless it is at least as strict as the last one.
  const bool may_stop_sooner = ours.precision > theirs.precision || (ours.decision && !theirs.decision);
  const std::size_t merged = results.replicas().size();
  if (merged <= most_replicas_ || (merged <= ours.replicas && !may_stop_sooner)) return;
  throw InputError(results_in(path_).string(),
                   fmt::format("holds {} replicas whose parts are gone, which a run of {} would lose; choose another "
                               "folder",
                               with_commas(merged),
                               !may_stop_sooner ? with_commas(ours.replicas)
                               : ours.decision  ? "this decision"
                                                : "this precision"));
}

void StudyFolder::set_damaged_files_aside() {
  for (const fs::path& file : std::exchange(damaged_files_, {})) {
    std::error_code error;
    fs::rename(file, file.string() + ".damaged", error);
    if (error && exists(file)) throw std::system_error(error, file.string() + ": is damaged, and cannot be renamed");
    fmt::print(stderr, "lightcone: warning: {}: damaged, so it is renamed to {}.damaged and its work is done again\n",
               file.string(), file.filename().string());
  }
}

/// The parts have shown that the folder is this study's, so a claim that says otherwise is damaged.
void StudyFolder::mend_claim() {
  const fs::path claim = claim_of(path_);
  if (sound_parts_.empty() || !exists(claim)) return;
  try {
    identity_.check_study(read_text_file(claim), claim);
  } catch (const InputError&) {
    publish_text(claim, plan_.header().scenario);
  }
}

void StudyFolder::record_decision() const {
  const fs::path file = decision_in(path_);
  if (!plan_.spec().decision && !exists(file)) return;
  const Document study = Document::parse(plan_.header().scenario, file);
  std::vector<Change> table;
  if (const SettingNode* const decision = study.find({"decision"})) table.push_back({"decision", *decision});
  publish_text(file, Document::parse("", file).with(table).to_toml());
}

std::string StudyFolder::reason_name(const PointName& point, std::uint32_t replica) const {
  const std::string stem = fmt::format("point-{}-infeasible-{:08}", point.number, replica);
  if (!holds_another_point(path_ / "parts" / (stem + ".h5"), point)) return stem + ".h5";
  return fmt::format("{}-{:016x}.h5", stem, digest_of(point));
}

void StudyFolder::publish(PointEntry point, std::vector<ReplicaRecord> records, const Provenance& provenance) {
  std::ranges::sort(records, {}, &ReplicaRecord::replica);
  point.replicas = records.size();
  ResultsExtent extent{{std::move(point)}};
  for (const ReplicaRecord& record : records) {
    extent.replicas.push_back(record.replica);
    extent.include(0, record);
  }
  const std::string name = part_name(extent.points.front().name, extent.replicas, records.front().is_brief);
  write_part(name, std::move(extent), records, provenance);
}

void StudyFolder::publish_facts(PointEntry point, const Provenance& provenance) {
  // A point that one decision has priced may have its healthy step added by another.
  const std::string name = fmt::format("facts/point-{}-{:016x}-count-{}.h5", point.name.number, digest_of(point.name),
                                       point.header.facts.size());
  make_output_folder(path_ / "parts" / "facts");
  write_part(name, {{std::move(point)}}, {}, provenance);
}

void StudyFolder::publish_reason(PointEntry point, std::uint32_t replica, const Provenance& provenance) {
  const std::string name = reason_name(point.name, replica);
  write_part(name, {{std::move(point)}}, {}, provenance);
}

void StudyFolder::publish_planned_reasons(const Provenance& provenance) {
  for (const Plan::Point& point : plan_.points()) {
    if (point.reason.empty() || exists(path_ / "parts" / reason_name(point.name, 0))) continue;
    publish_reason({point.name, {.scenario = point.scenario}, point.reason}, 0, provenance);
  }
}

void StudyFolder::write_part(const std::string& name, ResultsExtent extent, const std::vector<ReplicaRecord>& records,
                             const Provenance& provenance) {
  const fs::path claim = claim_of(path_);
  if (!claimed_ && (exists(claim) || !publish_text_if_first(claim, plan_.header().scenario))) {
    identity_.check_study(read_text_file(claim), claim);
  }
  claimed_ = true;
  Provenance attributes = provenance;
  attributes.emplace_back("folder", full_path_of(path_).string());
  attributes.emplace_back("is_random", std::int64_t{plan_.points()[extent.points.front().name.number].is_random});
  if (!records.empty() && records.front().is_brief) attributes.emplace_back("is_brief", std::int64_t{1});
  ResultsWriter writer(path_ / "parts" / name, plan_.header(), std::move(extent));
  writer.write(0, records);
  describe_study(writer.file(), plan_);
  writer.close(attributes);
  writer.publish();
}

}  // namespace lightcone
