// Implements `lightcone step`, which simulates one training step and explains its time.

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/packet_output.hpp"
#include "cli/read_option.hpp"
#include "cli/site_choice.hpp"
#include "cli/step_answer.hpp"
#include "program/load.hpp"
#include "results/step_file.hpp"
#include "step/explanation/limit.hpp"
#include "study/calibrated_steps.hpp"
#include "study/chosen_layout.hpp"
#include "study/priced_design.hpp"
#include "study/step_json.hpp"
#include "study/sync_advice.hpp"

namespace lightcone {
namespace {

/// Returns the GPUs that the user has chosen for the timeline, if any.
std::optional<std::vector<TracedGpu>> chosen_gpus(const StepCommand& command, const Job& job, const Cluster& cluster) {
  if (!command.timeline_gpus) return std::nullopt;
  const std::string& list = *command.timeline_gpus;
  return read_option("--timeline-gpus", list, [&] { return choose_gpus(list, job, cluster); });
}

/// Returns the mean healthy step over all draws of the stragglers. That costs a further simulation, so it is left out
/// under slight jitter, where draws hardly differ.
std::optional<Seconds> mean_step(const Team& team, const SiteGroup& sites, const Job& job) {
  constexpr double slight_jitter = 0.01;
  const Stragglers::Law law = straggler_law_of(sites.job.value());
  if (law.spread == 0 && !throttles(law) && law.jitter <= slight_jitter) return std::nullopt;
  return HealthyStep(team, sites, job, false).time;
}

/// Returns one round of sync, with the long haul as it is at time zero.
LongHaulExchange first_round(const SyncPlan& sync) {
  LongHaulFlows flows = sync.flows_during(outages_at_start(sync.spec().outages));
  return sync.round(flows, sync.worker_sites());
}

void write_files(const std::filesystem::path& folder, const StepAnswer& answer, const StepHistory& history,
                 const Invocation& invocation) {
  if (!invocation.team().is_root()) return;
  write_timeline(folder / "timeline.json", history.timelines);
  const StepHeader header{answer.design.name,
                          answer.design.document.to_toml(),
                          provenance_of(invocation),
                          price_design(answer.design).bill,
                          whole_job_tokens_per_second(answer.design, answer.job, answer.report),
                          expected_error_of(answer.job)};
  write_step(folder / "step.h5", header, answer.report, history);
}

}  // namespace

void execute(const StepCommand& command, const Invocation& invocation) {
  const Document scenario = with_chosen_layout(invocation.team(), command.scenario.load());
  const DesignPoint design(scenario.with({}));
  invocation.note(design.notes());
  std::vector<Job> jobs = design.place_jobs();
  const SyncPlan sync = plan_sync(design.campaign.across, design.groups, jobs);
  const bool takes_slowest = jobs.size() > 1 && !command.site;
  const std::vector<Seconds> by_site =
      takes_slowest ? calibrated_steps(invocation.team(), design, jobs, design) : std::vector<Seconds>();
  const std::size_t group =
      takes_slowest ? std::ranges::max_element(by_site) - by_site.begin() : choose_group(design, command.site);
  const SiteGroup& sites = design.groups[group];
  Job& job = jobs[group];
  // A measured time that the sites share is that of the slowest, so a faster site is scaled to less.
  if (jobs.size() > 1 && command.site && job.model && job.model->measured_step)
    job.model->measured_step = calibrated_steps(invocation.team(), design, jobs, design)[group];
  const auto chosen = chosen_gpus(command, job, sites.fabric.cluster());
  if (command.output) make_output_folder(*command.output);
  const NetworkModel network(sites.settings, sites.fabric);
  PacketOutput packets({network.has_packets() ? command.output : std::nullopt}, design, network, invocation);
  const int runs = packets.runs() + (sites.faults.empty() ? 0 : 1) + (command.output ? 1 : 0);
  if (network.has_packets()) packets.warn(network.admit({job.step, sites.fabric, job.placement, sites.faults}, runs));

  const StepTrial trial(invocation.team(), network, job, sites.fabric, sites.faults);
  if (trial.outcome().spread_flows) invocation.warn(spread_flows_warning());
  StepReport report = explain(trial, sites);
  const LongHaulExchange round = first_round(sync);
  count_sync(report, sync, round.time);
  add_sync_advice(report, scenario, design, jobs);
  const std::optional<Seconds> mean = network.has_packets() ? std::nullopt : mean_step(invocation.team(), sites, job);
  const StepAnswer answer{design, sites, job, sync, round, report, by_site, mean};
  if (command.output) {
    const std::vector<TracedGpu> gpus = chosen ? *chosen : typical_gpus(job, report.limit.gpu);
    write_files(*command.output, answer, replay(trial, report, gpus), invocation);
  }
  packets.add(trial.task(trial.faults()), trial.outcome());
  if (invocation.wants_json()) {
    print_json(invocation, packets.with_findings(to_json(answer)), trial.outcome().counts);
    return;
  }
  invocation.print(to_text(answer) + packets.text());
  if (command.output) invocation.print(fmt::format("step.h5 and timeline.json are in {}\n", command.output->string()));
}

}  // namespace lightcone
