// Reads a design from its scenario, and places its job.
#include "design/design.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "collectives/fitted_scale.hpp"
#include "design/step_inputs.hpp"
#include "design/unlike_sites.hpp"
#include "packets/packet_spec.hpp"
#include "reliability/fault_trace.hpp"
#include "workload/import/job_files.hpp"

namespace lightcone {
namespace {

constexpr std::int64_t largest_seed = std::numeric_limits<std::int64_t>::max();

/// Checks the top level first, so that a misspelt table is named as such and not as missing.
Settings top_level(const Document& document) {
  const Settings settings = document.settings();
  for (const char* table : {"cluster", "sites", "fabric", "media", "job", "campaign", "checkpoint", "recovery",
                            "failures", "scale_across", "study", "output", "costs", "repair", "thermal", "decision"}) {
    settings.accept({{table, kinds::table}});
  }
  settings.accept({{"base", [](const Value& base) { base.refuse("must be written in the file"); }},
                   {"name", kinds::text},
                   {"seed", kinds::whole(0, largest_seed)},
                   {"fault", kinds::list},
                   {"delivery", kinds::list}});
  settings.finish();
  document.keep_key_names("sites");
  return settings;
}

/// Builds the groups of sites, with their scripted and traced faults, and notes the design's `felt_keys`.
std::vector<SiteGroup> read_groups(const Design& design, Design::Slice slice, std::set<KeyPath>& felt_keys) {
  const std::size_t count = std::max<std::size_t>(design.site_documents.size(), 1);
  std::vector<SiteGroup> groups;
  groups.reserve(count);
  for (std::uint32_t number = 0; number < count; ++number) {
    const Document& scenario = design.document_of(number);
    const KeyWatch watch(scenario);
    in_site(design.document, number,
            [&] { groups.emplace_back(scenario.settings(), design.across, number, design.seed, slice); });
    watch.add_felt_keys(felt_keys);
  }
  for (const SiteGroup& group : groups) read_packet_spec(group.settings, group.fabric);

  const SiteFabrics site_fabrics = fabrics_of(groups);
  for (const ScriptedFault& fault : read_scripted_faults(design.settings, site_fabrics))
    groups[fault.group].faults.push_back(fault);
  for (const ScriptedFault& fault : read_fault_trace(design.settings.table("failures"), site_fabrics))
    groups[fault.group].trace.push_back(fault);
  return groups;
}

}  // namespace

Design::Design(Document source, Slice slice)
    : document(std::move(source)),
      settings(top_level(document)),
      name(settings.get("name", "unnamed").text()),
      seed(settings.get("seed", 1).integer(0, largest_seed)),
      site_documents(split_sites(document)),
      across(read_scale_across(settings)),
      groups(read_groups(*this, slice, felt_keys)),
      fabric(groups.front().fabric) {}

std::vector<Job> Design::place_jobs(Measured measured) const {
  std::vector<Job> jobs;
  jobs.reserve(groups.size());
  for (const SiteGroup& group : groups) {
    const Job& job = jobs.emplace_back(in_site(document, group.first_site, [&] { return group.place_job(); }));
    if (measured == Measured::elsewhere || !job.model || !job.model->measured_step) continue;
    if (const auto other = group.settings.table("job").find("measured_on"); other && !other->text().empty()) {
      other->refuse(
          "this is a point of a study, and its step_time is another design's; give it the point's "
          "healthy_step_time_s, and remove this key");
    }
    check_step_time(jobs.size() - 1, job, *job.model->measured_step);
  }
  return jobs;
}

void Design::check_step_time(std::size_t group, const Job& job, Seconds time) const {
  const ModelFacts& model = job.model.value();
  const Seconds least{model.flops_per_step / job.gpus / model.peak_flops / groups[group].clock()};
  if (time >= least) return;
  const std::string scaled = time == model.measured_step ? "" : fmt::format("scales to {} here, which ", to_text(time));
  groups[group]
      .settings.table("job")
      .need("step_time")
      .refuse(fmt::format("{}is less than the {} that its FLOPs take at the GPUs' peak", scaled, to_text(least)));
}

bool Design::step_holds_sync() const {
  const auto is_measured = [](const SiteGroup& group) {
    return group.settings.table("job").find("step_time").has_value();
  };
  if (!across.method->syncs_within_step() || !std::ranges::all_of(groups, is_measured)) return false;
  const std::vector<Job> jobs = place_jobs(Measured::elsewhere);
  return !plan_sync(across, groups, jobs).sent();
}

std::vector<std::string> Design::notes() const {
  std::vector<std::string> all;
  for (const SiteGroup& group : groups) {
    const std::optional<Value> file = group.settings.table("fabric").find("file");
    for (const std::string& note : group.fabric.topology().facts().notes)
      all.push_back(file ? file->text() + ": " + note : note);
    if (const auto note = group.job ? doubt_about_ranks(*group.job, group.fabric.cluster()) : std::nullopt)
      all.push_back(*note);
    if (const auto note = doubt_about_fitted_scale(group.settings.table("fabric"), group.fabric.cluster()))
      all.push_back(*note);
  }
  return all;
}

}  // namespace lightcone
