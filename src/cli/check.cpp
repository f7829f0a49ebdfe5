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

void describe_campaign(const Design& design, const Job& job, Findings& findings) {
  const Hazards hazards = design.hazards();
  const FailureClocks& clocks = hazards.clocks();
  check_campaign(design.campaign, design.fabric, job, hazards);
  double faults = 0;
  for (std::uint32_t cause = 0; cause < clocks.causes().size(); ++cause)
    faults += clocks.faults_per_second(cause) * 86400;
  findings.json["campaign"] = {{"replicas", read_study(design.settings).replicas}, {"faults_per_day", faults}};
  findings.text += fmt::format("# Campaign: {} replicas, about {:.3g} random faults a day\n",
                               with_commas(read_study(design.settings).replicas), faults);
}

}  // namespace

void execute(const CheckCommand& command, const Invocation& invocation) {
  const Design design(command.scenario.load());
  Findings findings;
  describe_fabric(design.fabric, findings);
  if (design.job) {
    const Job job = design.place_job();
    describe_job(job, design.fabric.cluster(), findings);
    if (design.campaign.has_end()) describe_campaign(design, job, findings);
  }
  if (invocation.wants_json()) {
    findings.json["scenario"] = Json::parse(design.document.to_json());
    print_json(invocation, findings.json, {});
  } else {
    invocation.print(design.document.to_toml() + "\n" + findings.text);
  }
}

}  // namespace lightcone
