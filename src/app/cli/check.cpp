// Carries out `lightcone check`, which prints the resolved scenario, the size of the work and a forecast of its cost.
#include <fmt/format.h>

#include "campaign/campaign.hpp"
#include "cli/commands.hpp"
#include "cli/summary_output.hpp"
#include "fabric/site_names.hpp"
#include "step/network_model.hpp"
#include "study/chosen_layout.hpp"
#include "study/design_point.hpp"
#include "study/forecast.hpp"
#include "study/layout_files.hpp"
#include "study/study_folder.hpp"
#include "workload/scheduler/allocation.hpp"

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
  const auto operations = static_cast<std::uint64_t>(job.step.uses());
  const std::uint32_t spares = Allocation(cluster, job).spares_per_site();
  findings.json["job"] = {{"gpus", job.gpus}, {"spare_nodes_per_site", spares}, {"operations_per_step", operations}};
  findings.text += fmt::format("# Job: {} GPUs, {} spare nodes a site, {} collectives and sends a step\n",
                               with_commas(job.gpus), with_commas(spares), with_commas(operations));
  if (!job.model) return;
  findings.json["parameters"] = std::llround(job.model->parameters);
  findings.json["job"]["memory_bytes"] = job.model->memory.total().value;
  findings.text += fmt::format("# Model: {:.4g} billion parameters, {} on the fullest GPU\n",
                               job.model->parameters / 1e9, to_text(job.model->memory.total()));
}

bool has_packets(const SiteGroup& sites) { return NetworkModel(sites.settings, sites.fabric).has_packets(); }

void describe_packets(const SiteGroup& sites, const Job& job, Findings& findings) {
  const packet::Work work = NetworkModel(sites.settings, sites.fabric).work({job.step, sites.fabric, job.placement});
  findings.json["packets"] = {{"hops_per_step", work.hops}, {"run_time_s", work.time().count()}};
  findings.text += fmt::format("# In a step, {}\n", work.describe());
}

Findings describe_sites(const SiteGroup& sites, const Job* job) {
  Findings findings;
  describe_fabric(sites.fabric, findings);
  if (job == nullptr) return findings;
  describe_job(*job, sites.fabric.cluster(), findings);
  if (has_packets(sites)) describe_packets(sites, *job, findings);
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
    all.text +=
        fmt::format("# Site {}\n{}", SiteNames(design.settings).label(design.groups[group].first_site), one.text);
  }
  return all;
}

Findings describe(const DesignPoint& design, DesignPoint::Measured measured) {
  const std::vector<Job> jobs = design.groups.front().job ? design.place_jobs(measured) : std::vector<Job>();
  Findings findings = describe_sites(design, jobs);
  if (!jobs.empty()) plan_sync(design.across, design.groups, jobs);
  if (jobs.empty() || !design.campaign.has_end()) return findings;
  const std::uint32_t replicas = read_study(design.settings).replicas;
  const double faults = Hazards(design.campaign, design.groups).faults_per_second() * 86400;
  findings.json["campaign"] = {{"replicas", replicas}, {"faults_per_day", faults}};
  findings.text +=
      fmt::format("# Campaign: {} replicas, about {:.3g} random faults a day\n", with_commas(replicas), faults);
  return findings;
}

/// A user's text must not break out of a comment.
std::string on_one_line(std::string text) {
  std::ranges::replace_if(text, [](unsigned char letter) { return std::iscntrl(letter) != 0; }, ' ');
  return text;
}

void describe_points(const Plan& plan, Findings& findings) {
  for (const auto& point : plan.points()) {
    const bool feasible = point.reason.empty();
    findings.json["points"].push_back(
        {{"settings", settings_of(point.name, plan.header())}, {"label", point.name.label}, {"feasible", feasible}});
    if (!feasible) findings.json["points"].back()["reason"] = point.reason;
    findings.text += on_one_line(fmt::format("# Point {}: {}{}{}", point.name.number, point.name.label,
                                             feasible ? "" : " is infeasible: ", point.reason)) +
                     "\n";
    if (feasible && !point.layout.empty()) {
      const std::vector<Change> layout = stored_layout(point.scenario);
      findings.json["points"].back()["layout"] = settings_json(layout);
      findings.text += fmt::format("#   {}\n", to_text(layout));
    }
  }
}

void describe_cost(const Plan& plan, const Forecast& cost, const CheckCommand& command, Findings& findings) {
  const double shards = command.shard.value_or(Shard{}).count;
  const Seconds time = cost.set_up + (cost.simulation / shards);
  findings.json["estimate"] = {{"measured", true},
                               {"replicas", cost.replicas},
                               {"healthy_steps", cost.healthy_steps},
                               {"set_up_s", cost.set_up.count()},
                               {"replicas_s", cost.simulation.count()},
                               {"run_time_s", time.count()},
                               {"memory_bytes", cost.rank_memory.value},
                               {"memory_per_thread_bytes", cost.thread_memory.value},
                               {"output_bytes", cost.output.value}};
  findings.text += fmt::format(
      "# Estimate, as measured here: {}{} replicas on {} healthy step{}\n"
      "#   run time: {} on one core{}, of which healthy steps take {}\n"
      "#   memory: {} a rank, and {} for each further thread\n"
      "#   output: {}\n",
      plan.spec().precision ? "at most " : "", with_commas(cost.replicas), with_commas(cost.healthy_steps),
      cost.healthy_steps == 1 ? "" : "s", to_text(time), command.shard ? " for each shard" : "", to_text(cost.set_up),
      to_text(cost.rank_memory), to_text(cost.thread_memory), to_text(cost.output));
}

void print(const Document& scenario, Findings findings, const Invocation& invocation) {
  if (invocation.wants_json()) {
    findings.json["scenario"] = Json::parse(scenario.to_json());
    print_json(invocation, findings.json, {});
  } else {
    invocation.print(scenario.to_toml() + "\n" + findings.text);
  }
}

/// Checks every point of a study, and describes the fabric and the job of the first feasible one.
void check_study(Document source, const CheckCommand& command, const Invocation& invocation) {
  const Plan plan(std::move(source), invocation.team(),
                  command.output ? layouts_in(*command.output, invocation.team()) : LayoutMemory());
  if (command.shard) check_shardable(plan);
  if (command.output) StudyFolder(*command.output, plan).inspect();
  const std::uint32_t first = plan.families().front().front();
  invocation.note(plan.notes());
  std::optional<Forecast> cost;
  if (!command.no_estimate) cost = forecast(plan, Seconds{command.measure ? 60.0 : 2.0});
  Findings findings =
      describe(DesignPoint(plan.document(first, plan.median_inputs())), DesignPoint::Measured::elsewhere);
  if (!plan.header().keys.empty() || plan.points().size() > 1) {
    findings.text = fmt::format("# In point {}:\n{}", first, findings.text);
    describe_points(plan, findings);
  }
  if (cost) describe_cost(plan, *cost, command, findings);
  print(Document::parse(plan.header().scenario, command.scenario.file), findings, invocation);
}

}  // namespace

void execute(const CheckCommand& command, const Invocation& invocation) {
  Document source = command.scenario.load();
  if (!varies(source) && !command.measure && !command.output) {
    source = with_chosen_layout(invocation.team(), source);
    const DesignPoint design(source.with({}));
    if (!design.groups.front().job || !design.campaign.has_end() || std::ranges::any_of(design.groups, has_packets)) {
      invocation.note(design.notes());
      print(design.document, describe(design, DesignPoint::Measured::here), invocation);
      return;
    }
  }
  check_study(std::move(source), command, invocation);
}

}  // namespace lightcone
