// Builds and checks every design point of a study, and has its layout chosen.
#include "study/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "design/layout/auto_keys.hpp"
#include "results/sequences.hpp"
#include "scenario/missing_file.hpp"
#include "step/network_model.hpp"
#include "study/baseline.hpp"
#include "study/chosen_layout.hpp"
#include "study/price_notes.hpp"
#include "study/step_assumptions.hpp"
#include "study/unused_keys.hpp"

namespace lightcone {
namespace {

/// Refuses a design whose campaign cannot run, or whose step cannot be compared with those of earlier designs.
void check_point(const DesignPoint& design, StepAssumptions& assumptions) {
  for (const SiteGroup& group : design.groups)
    refuse_packets(group.settings, "a campaign runs on flows, and only step, collective and traffic on packets");
  const std::vector<Job> jobs = design.place_jobs(DesignPoint::Measured::elsewhere);
  check_campaign(design.campaign, design.groups, jobs);
  check_campaign_for_decision(design.settings);
  assumptions.add(design, jobs);
}

/// Refuses a malformed scenario, but not one that only lacks a file or cannot be built.
void check_kinds(Document scenario) {
  try {
    const DesignPoint design(with_any_layout(std::move(scenario)));
  } catch (const MissingFile&) {
    return;
  } catch (const MalformedInput&) {
    throw;
  } catch (const InputError&) {
    return;
  }
}

/// Returns true if chance decides which of the job's flows collide. It does not where the user has named the draw of
/// the hash, or has measured the step with the hash that the cluster really has.
bool depends_on_hash(const SiteGroup& group) {
  const Routing routing = group.fabric.spec().routing;
  return (routing == Routing::ecmp || routing == Routing::flowlet) &&
         group.fabric.topology().facts().cable_tiers.size() > 1 && !group.settings.table("fabric").find("hash_draw") &&
         !group.settings.table("job").find("step_time");
}

bool every_site_differs(const Document& document) {
  const Settings scenario = document.settings();
  return scenario.table("sites").keys().size() == read_site_count(scenario.table("cluster"));
}

std::vector<std::string> with_inputs(std::vector<std::string> keys, const std::vector<Column>& inputs) {
  for (const Column& input : inputs) keys.push_back(input.name);
  return keys;
}

/// Returns a scenario without the keys of [study] that make its design points.
Document without_points(const Document& source) {
  if (!varies(source)) return source.with({});
  std::vector<Change> kept;
  for (const char* key : {"replicas", "precision", "routings"}) {
    if (const SettingNode* value = source.find({"study", key})) kept.push_back({fmt::format("study.{}", key), *value});
  }
  return source.without("study").with(kept);
}

}  // namespace

Plan::Plan(Document source, const Team& team, const LayoutMemory& memory)
    : source_(std::move(source)),
      common_(without_points(source_)),
      spec_(read_study(source_.settings())),
      sweep_(source_),
      uncertain_(source_, sweep_.keys()),
      header_{.keys = sweep_.keys(), .inputs = uncertain_.columns(), .routings = spec_.routings} {
  survey_points(team, memory);
  check_overrides();
  check_replaced_values();
  if (is_hashed_ && !source_.settings().table("study").find("routings")) take_default_routings();
  // The survey has made paths absolute, as they are in a stored study.
  sweep_ = Sweep(source_);
  common_ = without_points(source_);
  for (std::uint32_t point = 0; point < sweep_.size(); ++point) points_[point].name = sweep_.name(point);
  // A default may depend on a key that varies, so such a study is stored as it was written.
  if (varies(source_)) header_.scenario = source_.with(sweep_.order()).to_toml();
}

Plan::Plan(Document source, StudyHeader header, std::vector<Point> points)
    : source_(std::move(source)),
      common_(without_points(source_)),
      spec_(read_study(source_.settings())),
      sweep_(source_),
      uncertain_(source_, sweep_.keys()),
      header_(std::move(header)),
      points_(std::move(points)) {}

std::vector<double> Plan::inputs(std::uint32_t point, std::uint32_t replica) const {
  return uncertain_.draw(points_[point].seed, replica);
}

Document Plan::document(std::uint32_t point, const std::vector<double>& inputs, std::uint32_t routing) const {
  std::vector<Change> changes = sweep_.changes(point);
  std::ranges::move(uncertain_.changes(inputs), std::back_inserter(changes));
  std::ranges::copy(points_[point].layout, std::back_inserter(changes));
  std::ranges::copy(points_[point].digests, std::back_inserter(changes));
  if (routing > 0) changes.push_back({"fabric.hash_draw", {points_[point].hash_draw + routing, "study.routings"}});
  return common_.with(changes);
}

void Plan::survey_points(const Team& team, const LayoutMemory& memory) {
  std::vector<Change> compared = sweep_.compared();
  std::ranges::move(uncertain_.compared(), std::back_inserter(compared));
  UnusedKeys unused(compared);
  StepAssumptions assumptions;
  LayoutResolver layouts(team, with_progress(team), memory);
  std::map<std::string, std::size_t> family_of;
  std::string first_refusal;
  for (std::uint32_t point = 0; point < sweep_.size(); ++point) {
    points_.emplace_back();
    const std::size_t designs_before = unused.designs();
    try {
      const auto [family, is_new] = family_of.emplace(survey(point, unused, assumptions, layouts), families_.size());
      if (is_new) families_.emplace_back();
      families_[family->second].push_back(point);
    } catch (const MalformedInput&) {
      throw;
    } catch (const InputError& error) {
      if (sweep_.size() == 1) throw;
      if (point == 0) first_refusal = error.what();
      if (unused.designs() == designs_before) unused.add_unreadable();
      points_.back().reason = error.reason();
    }
  }
  if (families_.empty()) throw InputError(first_refusal + ". No other design point is feasible either");
  layouts_ = layouts.found();
  unused.refuse();
  source_.refuse_non_finite_numbers();
}

/// One draw of the hash would shift every replica alike, which no interval could show. The stored scenario states the
/// number of draws, so that a merge needs no design to know it.
void Plan::take_default_routings() {
  spec_.routings = header_.routings = routings_under_ecmp;
  const std::vector<Change> stated{{"study.routings", {std::int64_t{routings_under_ecmp}}}};
  source_ = source_.with(stated);
  header_.scenario = Document::parse(header_.scenario, "the resolved scenario").with(stated).to_toml();
}

/// Refuses a --set of a key that the study varies, since every replica would replace it. It is allowed only where it
/// describes the design on which the step was measured.
void Plan::check_overrides() {
  const std::vector<std::string> keys = with_inputs(sweep_.swept_keys(), header_.inputs);
  for (const Change& change : changes_in(source_.root())) {
    if (change.value.origin != "--set" || std::ranges::count(keys, change.key) == 0) continue;
    if (measured_.entries().empty() || !describes_measured_design(change)) {
      change.refuse(
          fmt::format("is varied by the study, so this would have no effect; to pin a swept key, use --set "
                      "'study.sweep.\"{}\"=[{}]'",
                      change.key, to_json(change.value)));
    }
    notes_.push_back(fmt::format(
        "--set {}: the study varies this key, so it only says where job.step_time was measured", change.key));
  }
}

/// No point reads a value that the study replaces, or that every site replaces. It must still be valid for its key.
void Plan::check_replaced_values() const {
  const std::vector<std::string> keys = with_inputs(sweep_.keys(), header_.inputs);
  std::vector<Change> replaced = changes_in(source_.root());
  std::erase_if(replaced, [&](const Change& change) { return std::ranges::count(keys, change.key) == 0; });
  const Document first = document(families_.front().front(), median_inputs());
  if (!replaced.empty()) check_kinds(first.with(replaced));
  if (every_site_differs(first.with({}))) check_kinds(first.without("sites"));
}

std::string Plan::survey(std::uint32_t number, UnusedKeys& unused, StepAssumptions& assumptions,
                         LayoutResolver& layouts) {
  Point& point = points_[number];
  point.layout = layouts.resolve(document(number, median_inputs()),
                                 sweep_.changes(number).empty() ? Design::Measured::here : Design::Measured::elsewhere);
  const DesignPoint design(document(number, median_inputs()));
  source_.take_paths_from(design.document);
  unused.add(design);
  check_point(design, assumptions);
  point.measured_on = measured_.add(source_, sweep_.choices(number), uncertain_.changes(median_inputs()), design);
  for (const std::vector<std::string>& notes : {design.notes(), price_notes(design)}) {
    for (const std::string& note : notes) {
      if (std::ranges::count(notes_, note) == 0) notes_.push_back(note);
    }
  }
  std::ranges::copy_if(changes_in(design.document.root()), std::back_inserter(point.digests),
                       [](const Change& setting) { return setting.key.ends_with("_digest"); });
  is_hashed_ = is_hashed_ || std::ranges::any_of(design.groups, depends_on_hash);
  point.seed = design.seed;
  point.has_target = design.campaign.steps || design.campaign.tokens;
  if (const auto draw = design.settings.table("fabric").find("hash_draw")) point.hash_draw = draw->count(0, UINT32_MAX);
  if (has_uncertain_inputs()) {
    for (const auto& values : {uncertain_.at(0), uncertain_.at(1), inputs(number, 0)}) {
      const DesignPoint drawn(document(number, values));
      unused.add(drawn);
      check_point(drawn, assumptions);
    }
  }
  point.is_random =
      spec_.precision && (has_uncertain_inputs() || Hazards(design.campaign, design.groups).faults_per_second() > 0);
  std::vector<Change> marks;
  if (const auto digest = measured_.digest(point.measured_on, design)) marks.push_back({"job.measured_on", {*digest}});
  point.is_scaled = !marks.empty();
  point.scenario = design.document.without("study").without("decision").with(marks).to_toml();
  if (families_.empty()) {
    header_.name = design.name;
    header_.scenario = design.document.to_toml();
  }
  return Baseline::key_of(design);
}

void check_shardable(const Plan& plan) {
  if (!plan.spec().precision) return;
  throw InputError(
      "--shard: cannot be used with study.precision, which needs all replicas to tell when to stop; run one job, or "
      "leave the precision out");
}

bool varies(const Document& source) {
  const Settings study = source.settings().table("study");
  return study.find("sweep") || study.find("variant") || study.find("uncertain");
}

std::string reason_of(const std::exception& error) {
  const auto* const input = dynamic_cast<const InputError*>(&error);
  return std::string(input != nullptr ? input->reason() : error.what());
}

std::string resolve_again(const std::string& scenario, const std::string& file) {
  return DesignPoint(Document::parse(scenario, file)).document.without("study").without("decision").to_toml();
}

}  // namespace lightcone
