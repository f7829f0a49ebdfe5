#include <fmt/core.h>

#include "campaign/campaign.hpp"
#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "network/flow_model.hpp"
#include "study/design.hpp"
#include "workload/training_step.hpp"

namespace lightcone {

void execute(const StepCommand& command, const Invocation& invocation) {
  const Design design(command.scenario.load());
  const Job job = design.place_job();
  const SyncPlan sync = plan_sync(design.campaign, design.fabric, job);
  const Outcome outcome = simulate_flows(invocation.team(), job.step, design.fabric, job.placement, design.faults);
  const Seconds time = outcome.duration;

  Json answer{{"step_time_s", time.count()}, {"gpus", job.gpus}};
  std::string text =
      fmt::format("{}: one step on {} GPUs takes {:.6g} s\n", design.name, with_commas(job.gpus), time.count());
  const std::vector<Seconds> parts = step_breakdown(outcome);
  for (std::size_t part = 0; part < parts.size(); ++part) {
    answer["breakdown_s"][std::string(step_account_names[part])] = parts[part].count();
    if (parts[part] == Seconds{}) continue;
    text += fmt::format("  {:<16} {:>9} {:5.1f}%\n", step_account_names[part], to_text(parts[part]),
                        100 * parts[part] / time);
  }
  answer["memory_bytes"] = nullptr;
  if (job.model) {
    const GpuModel& gpu = design.fabric.cluster().gpu;
    const double mfu = job.model->flops_per_step / (time.count() * job.gpus * gpu.peak_flops);
    const double tokens = job.model->tokens_per_step / time.count();
    answer.update({{"memory_bytes", job.model->memory.total().value}, {"mfu", mfu}, {"tokens_per_second", tokens}});
    text += fmt::format("MFU {:.1f}%, {} tokens a second, {} of {} on the fullest GPU\n", 100 * mfu,
                        with_commas(std::llround(tokens)), to_text(job.model->memory.total()), to_text(gpu.memory));
  }
  answer["sync_time_s"] = sync.all_reduce.count();
  if (sync.all_reduce > Seconds{}) {
    const Seconds each_step = sync.all_reduce / sync.inner_steps.value_or(1);
    text +=
        fmt::format("The sites also wait {} for their all-reduce after every {}, which leaves {:.1f}% of that pace\n",
                    to_text(sync.all_reduce), sync.inner_steps ? fmt::format("{} steps", *sync.inner_steps) : "step",
                    100 * time / (time + each_step));
  }
  if (invocation.wants_json()) {
    print_json(invocation, answer, outcome.counts);
  } else {
    invocation.print(text);
  }
}

}  // namespace lightcone
