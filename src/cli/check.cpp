#include <fmt/core.h>

#include "campaign/campaign.hpp"
#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "study/design.hpp"
#include "study/study_spec.hpp"

namespace lightcone {
namespace {

/// The size of the work, as JSON and as comments under the resolved scenario.
struct Findings {
  Json json;
  std::string text;
};

void describe_fabric(const Fabric& fabric, Findings& findings) {
  const Inventory& inventory = fabric.inventory();
  const std::size_t tiers = fabric.topology().facts().switch_tiers.size();
  findings.json["fabric"] = {{"gpus", fabric.cluster().gpus()},  {"tiers", tiers},
                             {"regions", inventory.regions},     {"switches", inventory.switches.size()},
                             {"links", inventory.cables.size()}, {"transceivers", inventory.transceivers.size()}};
  findings.text += fmt::format("# Fabric: {} GPUs, {} tiers, {} regions, {} switches, {} cables, {} transceivers\n",
                               with_commas(fabric.cluster().gpus()), tiers, with_commas(inventory.regions),
                               with_commas(inventory.switches.size()), with_commas(inventory.cables.size()),
                               with_commas(inventory.transceivers.size()));
}

void describe_job(const Job& job, const Cluster& cluster, Findings& findings) {
  std::uint64_t operations = 0;
  for (const Channel& channel : job.step.channels()) operations += channel.uses;
  const std::uint32_t spares = cluster.nodes_per_site - job.nodes_per_site;
  findings.json["job"] = {{"gpus", job.gpus}, {"spare_nodes_per_site", spares}, {"operations_per_step", operations}};
  findings.text += fmt::format("# Job: {} GPUs, {} spare nodes a site, {} collectives and sends a step\n",
                               with_commas(job.gpus), with_commas(spares), with_commas(operations));
  if (!job.model) return;
  findings.json["parameters"] = std::llround(job.model->parameters);
  findings.json["job"]["memory_bytes"] = job.model->memory.total().value;
  findings.text += fmt::format("# Model: {:.4g} billion parameters, {} on the fullest GPU\n",
                               job.model->parameters / 1e9, to_text(job.model->memory.total()));
}

Findings describe_sites(const SiteGroup& sites, const Job* job) {
  Findings findings;
  describe_fabric(sites.fabric, findings);
  if (job == nullptr) return findings;
  describe_job(*job, sites.fabric.cluster(), findings);
  findings.json["job"]["clock"] = sites.clock();
  if (sites.clock() < 1)
    findings.text += fmt::format("# Power cap: GPUs keep {:.1f}% of their FLOP rate\n", 100 * sites.clock());
  return findings;
}

Findings describe_sites(const Design& design, const std::vector<Job>& jobs) {
  Findings all;
  for (std::size_t group = 0; group < design.groups.size(); ++group) {
    Findings one = describe_sites(design.groups[group], jobs.empty() ? nullptr : &jobs[group]);
    if (design.site_documents.empty()) return one;
    if (one.json.contains("parameters")) all.json["parameters"] = one.json["parameters"];
    all.json["sites"].push_back(one.json);
    all.text += fmt::format("# Site {}\n{}", group, one.text);
  }
  return all;
}

void describe_campaign(const Design& design, const std::vector<Job>& jobs, Findings& findings) {
  check_campaign(design.campaign, design.groups, jobs);
  const double faults = Hazards(design.campaign, design.groups).faults_per_second() * 86400;
  findings.json["campaign"] = {{"replicas", read_study(design.settings).replicas}, {"faults_per_day", faults}};
  findings.text += fmt::format("# Campaign: {} replicas, about {:.3g} random faults a day\n",
                               with_commas(read_study(design.settings).replicas), faults);
}

}  // namespace

void execute(const CheckCommand& command, const Invocation& invocation) {
  const Design design(command.scenario.load());
  const std::vector<Job> jobs = design.groups.front().job ? design.place_jobs() : std::vector<Job>();
  Findings findings = describe_sites(design, jobs);
  if (!jobs.empty()) plan_sync(design.campaign.across, design.groups, jobs);
  if (!jobs.empty() && design.campaign.has_end()) describe_campaign(design, jobs, findings);

  if (invocation.wants_json()) {
    findings.json["scenario"] = Json::parse(design.document.to_json());
    print_json(invocation, findings.json, {});
  } else {
    invocation.print(design.document.to_toml() + "\n" + findings.text);
  }
}

}  // namespace lightcone
