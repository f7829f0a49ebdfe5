// Checks that the work stored in a folder belongs to the study that is being run.

#include "study/study_identity.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <optional>

#include "study/layout_files.hpp"
#include "study/stored_paths.hpp"

namespace lightcone {
namespace {

namespace fs = std::filesystem;

using Numbers = StudyIdentity::Numbers;

Numbers first_numbers(std::size_t count) {
  Numbers numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// Returns the number in `ours` of the point with the same label as each of `theirs`, if all of them have one.
std::optional<Numbers> numbers_by_label(const Sweep& theirs, const Sweep& ours) {
  std::multimap<std::string, std::uint32_t> unclaimed;
  for (std::uint32_t point = 0; point < ours.size(); ++point) unclaimed.emplace(ours.name(point).label, point);
  Numbers numbers;
  for (std::uint32_t point = 0; point < theirs.size(); ++point) {
    const auto [same, end] = unclaimed.equal_range(theirs.name(point).label);
    if (same == end) return std::nullopt;
    numbers.push_back(same->second);
    unclaimed.erase(same);
  }
  return numbers;
}

std::string draws_of(const Document& study, std::uint32_t routings) {
  return fmt::format("routings = {}\nuncertain = {}\n", routings, UncertainInputs(study, {}).to_text());
}

/// Returns all that some points of a study depend on, as it is written.
std::string written_points(const Document& study, const Numbers& points) {
  const Sweep sweep(study);
  std::string text = draws_of(study, read_study(study.settings()).routings);
  text += study.without("study").without("decision").to_toml();
  for (const std::uint32_t point : points) {
    text += "point\n";
    for (const Change& change : sweep.changes(point))
      text += fmt::format("{} = {}\n", change.key, to_json(change.value));
  }
  return text;
}

/// Returns a text that is equal for two spellings of those points, such as with and without a default. It builds every
/// design.
std::string resolved_points(const Document& study, const Numbers& points, const fs::path& folder) {
  const Plan plan(study.without("decision"), Team(), layouts_in(folder, Team()));
  std::string text = draws_of(study, plan.spec().routings);
  for (const std::uint32_t number : points) {
    const Plan::Point& point = plan.points()[number];
    text += fmt::format("point = \"{}\"\n{}{}\n", point.name.label, point.scenario, point.reason);
  }
  return text;
}

/// A point that the plan found infeasible has no scenario.
std::string resolved_point(const std::string& scenario, const fs::path& file) {
  return scenario.find('=') == std::string::npos ? "" : resolve_again(scenario, file);
}

}  // namespace

StudyIdentity::StudyIdentity(fs::path folder, const Plan& plan)
    : folder_(std::move(folder)),
      plan_(plan),
      accepted_studies_{{plan.header().scenario, first_numbers(plan.points().size())}} {}

const Numbers& StudyIdentity::check(const PartReader& stored, const fs::path& file) {
  if (plan_.header().models_version == current_models_version) check_models_version(folder_, stored.models_version());
  const Numbers& numbers = check_study(stored.study_scenario(), file);
  for (const StoredPoint& point : stored.points()) check_point(numbers.at(point.number), point.scenario, file);
  return numbers;
}

const Numbers& StudyIdentity::check_study(const std::string& scenario, const fs::path& file) {
  if (const auto known = accepted_studies_.find(scenario); known != accepted_studies_.end()) return known->second;
  Numbers numbers = match(Document::parse(scenario, file), Document::parse(plan_.header().scenario, file));
  return accepted_studies_[scenario] = std::move(numbers);
}

Numbers StudyIdentity::match(const Document& theirs, const Document& ours) const {
  const Numbers all = first_numbers(Sweep(theirs).size());
  const Document moved = with_paths_of(theirs, ours);
  std::optional<Numbers> numbers;
  for (const Document* stored : {&theirs, &moved}) {
    numbers = numbers_by_label(Sweep(*stored), Sweep(ours));
    if (numbers && written_points(*stored, all) == written_points(ours, *numbers)) return *numbers;
  }
  // If the plan lacks one of their points, the two lists of all points differ, and the error says where.
  if (!numbers) numbers = first_numbers(plan_.points().size());
  const std::string resolved = resolved_points(moved, all, folder_);
  refuse_if_unlike(resolved, resolved_points(ours, *numbers, folder_));
  return *numbers;
}

/// A study that is stored as written does not show whether a file that it names has changed, but its points do.
void StudyIdentity::check_point(std::uint32_t point, const std::string& scenario, const fs::path& file) {
  const std::string& ours = plan_.points().at(point).scenario;
  if (scenario == ours || accepted_points_.contains({point, scenario})) return;
  const std::string theirs = with_paths_of(Document::parse(scenario, file), Document::parse(ours, file)).to_toml();
  if (theirs != ours) {
    const std::string resolved = resolved_point(theirs, file);
    refuse_if_unlike(resolved, resolved_point(ours, file));
  }
  accepted_points_.emplace(point, scenario);
}

void StudyIdentity::refuse_if_unlike(const std::string& theirs, const std::string& ours) const {
  if (theirs == ours) return;
  const std::size_t same = std::ranges::mismatch(theirs, ours).in1 - theirs.begin();
  const std::size_t start = same == 0 ? 0 : theirs.rfind('\n', same - 1) + 1;
  const auto line = [&](const std::string& text) {
    const std::string words = text.substr(start, text.find('\n', start) - start);
    return words.empty() ? "nothing" : fmt::format("`{}`", words);
  };
  throw InputError(folder_.string(),
                   fmt::format("holds another scenario, with {} where this one has {}; choose another folder, or "
                               "remove this one",
                               line(theirs), line(ours)));
}

void check_models_version(const fs::path& folder, std::int64_t stored) {
  if (stored == current_models_version) return;
  throw InputError(folder.string(),
                   fmt::format("was run with version {} of the models, and this program has version {}, whose replicas "
                               "differ. Run the study again in a new folder, or use the Lightcone that began it. "
                               "`lightcone merge` and the report still read this folder",
                               stored, current_models_version));
}

}  // namespace lightcone
