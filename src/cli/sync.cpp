#include <fmt/format.h>
#include <fmt/ranges.h>

#include "campaign/campaign.hpp"
#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "lightcone/error.hpp"
#include "packets/network_model.hpp"
#include "scale_across/least_rate.hpp"
#include "study/design.hpp"

namespace lightcone {
namespace {

constexpr std::array usual_targets{0.5, 0.8, 0.9, 0.95, 0.99};

Document across_sites(const ScenarioSource& source) {
  Document document = source.load();
  if (const Settings cluster = document.settings().table("cluster"); read_site_count(cluster) < 2) {
    cluster.refuse("has one site, and so no long haul; set cluster.sites");
  }
  return document;
}

std::vector<RateFinder::Worker> workers_of(const Team& team, const Design& design, std::span<const Job> jobs) {
  for (const SiteGroup& group : design.groups)
    refuse_packets(group.settings, "the sync runs on flows, and only step, collective and traffic on packets");
  const std::vector<Seconds> steps = healthy_steps(team, design.groups, jobs);
  double all = 0;
  for (const Job& job : jobs) all += job.workers;
  std::vector<RateFinder::Worker> workers;
  for (std::size_t group = 0; const Job& job : jobs) {
    const double tokens = job.model ? job.model->tokens_per_step / job.workers : 1 / all;
    workers.insert(workers.end(), design.groups[group].fabric.cluster().workers(), {steps[group], tokens});
    ++group;
  }
  return workers;
}

/// One way to sync, with no faults.
struct Candidate {
  Candidate(const Team& team, const ScenarioSource& source)
      : design(across_sites(source)),
        jobs(design.place_jobs()),
        plan(plan_sync(design.campaign.across, design.groups, jobs)),
        finder(plan, workers_of(team, design, jobs)),
        step(finder.step()) {
    if (!plan.sent()) plan.spec().settings.refuse("needs a payload, since a measured step gives none");
  }

  std::string method() const { return std::string(sync_names[static_cast<std::size_t>(plan.method().kind)]); }
  double steps_a_sync() const { return plan.method().inner_steps.value_or(1); }
  double use_of(RouteId route) const {
    return plan.use_of(route, plan.healthy_round(),
                       (step + plan.exposed(step)) * steps_a_sync() / plan.method().fragments);
  }

  Design design;
  std::vector<Job> jobs;
  SyncPlan plan;
  RateFinder finder;
  Seconds step;
};

Json in_bits(std::optional<Rate> rate) { return rate ? Json(8 * rate->value) : Json(); }

/// The answer, for programs and for people.
struct Answer {
  explicit Answer(const Candidate& own) {
    const SyncPlan& plan = own.plan;
    const Bytes bytes = plan.healthy_round().bytes * plan.method().fragments;
    json = {{"method", own.method()},
            {"workers", plan.worker_sites().size()},
            {"step_time_s", own.step.count()},
            {"payload_bytes", plan.sent().value().value},
            {"sync_time_s", plan.all_reduce().count()},
            {"wait_per_step_s", plan.exposed(own.step).count()},
            {"utilisation", own.finder.utilisation()},
            {"long_haul_bytes", bytes.value},
            {"rate_bps", in_bits(own.finder.rate())},
            {"quality_applied", plan.extra_tokens().has_value()},
            {"extra_tokens", plan.extra_tokens().value_or(0)}};
    text = fmt::format(
        "{}: {} between {} workers, with a step of {}\n"
        "A sync of {} takes {}, and puts {} on the long haul\n"
        "Each step waits {}, so the GPUs compute for {:.2f}% of the time\n",
        own.design.name, own.method(), plan.worker_sites().size(), to_text(own.step), to_text(plan.sent().value()),
        to_text(plan.all_reduce()), to_text(bytes), to_text(plan.exposed(own.step)), 100 * own.finder.utilisation());
    if (plan.extra_tokens()) {
      text += fmt::format("The quality table adds {:.3g}% to the tokens\n", 100 * *plan.extra_tokens());
    } else if (plan.method().inner_steps) {
      text += "There is no quality table, so no cost in tokens is applied\n";
    }
  }

  void add_routes(const Candidate& own) {
    const auto row = [](const auto&... cells) { return fmt::format("{:<20} {:>12} {:>9}\n", cells...); };
    text += '\n';
    text += row("Route", "rate", "use");
    const IdVector<RouteId, RouteGraph::Route>& routes = own.plan.spec().graph.routes;
    for (const RouteId id : routes.ids()) {
      json["routes"].push_back(
          {{"name", routes[id].name}, {"rate_bps", in_bits(routes[id].rate)}, {"use", own.use_of(id)}});
      text += row("  " + routes[id].name, to_text(routes[id].rate), fmt::format("{:.2f}%", 100 * own.use_of(id)));
    }
  }

  void add_least_rates(const Candidate& own, std::span<const double> targets) {
    text += fmt::format("\nUtilisation          least rate of a site (now {})\n", to_text(own.finder.rate()));
    for (const double target : targets) {
      const std::optional<Rate> rate = own.finder.least_rate(target);
      json["least_rates"].push_back({{"utilisation", target}, {"rate_bps", in_bits(rate)}});
      text += fmt::format("  {:<18} {}\n", fmt::format("{:g}%", 100 * target),
                          rate ? to_text(*rate) : "none: latency, windows or the fabric hold it back");
    }
  }

  void add_break_even(const Candidate& own, const Candidate& other, const std::string& name) {
    const auto [leads, rate] = own.finder.break_even(other.finder);
    json["break_even"] = {{"against", name}, {"rate_bps", in_bits(rate)}, {"leads_below", leads}};
    const std::string first = leads ? "This scenario" : name;
    text += rate ? fmt::format("\n{} trains faster below {}, and {} from there\n", first, to_text(*rate),
                               leads ? name : "this scenario")
                 : fmt::format("\n{} is at least as fast at every rate\n", first);
  }

  Json json;
  std::string text;
};

}  // namespace

void execute(const SyncCommand& command, const Invocation& invocation) {
  ScenarioSource changed = command.scenario;
  for (const std::string& change : command.against) {
    changed.overrides.push_back(change.find('=') == std::string::npos ? "scale_across.sync=" + change : change);
  }
  std::optional<Candidate> other;
  if (!command.against.empty()) other.emplace(invocation.team(), changed);
  const Candidate own(invocation.team(), command.scenario);
  invocation.note(own.design.notes());

  Answer answer(own);
  answer.add_routes(own);
  answer.add_least_rates(own, command.utilisation ? std::span<const double>(&*command.utilisation, 1) : usual_targets);
  if (other) answer.add_break_even(own, *other, fmt::format("{}", fmt::join(command.against, ", ")));
  if (invocation.wants_json()) {
    print_json(invocation, answer.json, {});
  } else {
    invocation.print(answer.text);
  }
}

}  // namespace lightcone
