#include "campaign/campaign_spec.hpp"

namespace lightcone {
namespace {

CheckpointPolicy read_checkpoint(const Settings& settings) {
  const Value interval = settings.get("interval", "30 min");
  if (interval.is("optimal")) interval.refuse("not built yet; give a time");
  const CheckpointPolicy policy{interval.time(Zero::refused), settings.get("pause", "10 s").time(),
                                settings.get("persist", "60 s").time()};
  settings.finish();
  return policy;
}

RecoveryPolicy read_recovery(const Settings& settings) {
  const RecoveryPolicy policy{settings.get("detect", "60 s").time(), settings.get("restart", "300 s").time(),
                              settings.get("transport_timeout", "30 s").time(),
                              settings.get("link_fault", "reroute").choice<bool>({"reroute", "stop"})};
  settings.get("policy", "restart").choice({"restart"}, {"elastic"});
  if (const auto irrelevant = settings.find("reconfigure")) irrelevant->time();
  settings.unbuilt("nic_failover", false);
  settings.finish();
  return policy;
}

Seconds read_span(const Value& value) {
  const Seconds time = value.time();
  if (time < std::chrono::milliseconds(1) || time > longest_campaign) value.refuse("must be 1 ms to 100 years");
  return time;
}

}  // namespace

CampaignSpec read_campaign(const Settings& scenario) {
  const Settings campaign = scenario.table("campaign");
  const Settings output = scenario.table("output");
  CampaignSpec spec{.scenario = scenario,
                    .exact_steps = campaign.get("step_model", "estimate").choice<bool>({"estimate", "exact"}),
                    .checkpoint = read_checkpoint(scenario.table("checkpoint")),
                    .recovery = read_recovery(scenario.table("recovery")),
                    .causes = read_causes(scenario.table("failures")),
                    .long_haul = LongHaul(scenario.table("scale_across")),
                    .event_replicas = output.get("event_replicas", 8).count(0, 1'000'000'000)};
  if (const auto duration = campaign.find("duration")) spec.duration = read_span(*duration);
  if (const auto steps = campaign.find("steps")) spec.steps = static_cast<double>(steps->integer(1, 1'000'000'000'000));
  if (const auto tokens = campaign.find("tokens")) {
    if (spec.steps) tokens->refuse("give steps or tokens, not both");
    spec.tokens = tokens->number(1, 1e21);
  }
  if (const auto steps = campaign.find("full_steps")) spec.full_steps = steps->count(0, 1'000'000'000);
  if (const auto interval = output.find("interval")) spec.series_interval = read_span(*interval);
  campaign.finish();
  output.finish();
  return spec;
}

}  // namespace lightcone
