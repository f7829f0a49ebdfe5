#include "scale_across/long_haul.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace lightcone {

LongHaul::LongHaul(const Settings& settings)
    : settings_(settings),
      method_(settings.get("sync", "synchronous").choice<Method>({"synchronous", "diloco", "streaming", "decoupled"})),
      compression_(settings.get("compression", 1.0).number(1, 1e9)) {
  if (const auto payload = settings.find("payload")) payload_ = payload->bytes();
  const Transport transport = read_transport(settings.get("transport", "roce"));
  const Seconds one_way = fibre_delay(settings.get("distance", "0 km").length());
  latency_ = one_way + transport.network_hop;
  rate_ = settings.get("rate", "400 Gb/s").rate() * transport.efficiency;
  const std::uint32_t streams = settings.get("streams", 1).count(1, 1'000'000);
  if (const auto window = settings.find("window")) {
    rate_ = std::min(rate_, window->bytes(Zero::refused) * streams / (2 * one_way));
  }
  read_rounds();
  settings.finish();
}

SyncPlan LongHaul::plan(std::uint32_t sites, std::optional<Bytes> model_size) const {
  if (rules_.quorum > sites) settings_.need("quorum").refuse(fmt::format("there are only {} sites", sites));
  if (sites == 1 || (!payload_ && !model_size && is_synchronous())) return {};
  if (!payload_ && !model_size) settings_.refuse("needs a payload, since a measured job has no model to give one");
  const Bytes whole = payload_ ? *payload_ : *model_size;
  const Bytes sent = whole / compression_;
  SyncPlan plan = rules_;
  if (method_ == Method::decoupled && !plan.quorum) plan.quorum = 1;
  plan.all_reduce = plan.fragments * all_reduce(sites, sent / plan.fragments);
  plan.fetch = hop(whole);
  plan.bytes = sent * 2 * (sites - 1);
  plan.rounds.resize(sites + 1);
  for (std::uint32_t members = 2; members <= sites; ++members)
    plan.rounds[members] = all_reduce(members, sent / plan.fragments);
  return plan;
}

/// Keys of the other methods are checked, and have no effect.
void LongHaul::read_rounds() {
  const std::uint32_t inner_steps = settings_.get("inner_steps", 500).count(1, 1'000'000'000);
  const std::optional<Value> grace = settings_.find("grace");
  rules_.grace = grace ? grace->time() : Seconds{};
  for (const char* key : {"fragments", "overlap_steps", "quorum"}) {
    if (const auto value = settings_.find(key)) value->count(0, 1'000'000);
  }
  if (is_synchronous()) return;
  rules_.inner_steps = inner_steps;
  if (method_ == Method::diloco) return;

  const bool streaming = method_ == Method::streaming;
  const Value fragments = settings_.get("fragments", streaming ? std::min(inner_steps, 20U) : 1U);
  rules_.fragments = fragments.count(1, 1'000'000);
  if (rules_.fragments > inner_steps) fragments.refuse(fmt::format("must be at most inner_steps = {}", inner_steps));
  const Value overlap = settings_.get("overlap_steps", streaming ? 1 : 0);
  rules_.overlap_steps = overlap.count(0, 1'000'000);
  if (const std::uint32_t between = inner_steps / rules_.fragments; rules_.overlap_steps > between) {
    overlap.refuse(fmt::format("must be at most the {} steps between two fragments", between));
  }
  if (const auto quorum = settings_.find("quorum"); quorum && !streaming) rules_.quorum = quorum->count(1, 1'000'000);
}

/// In a ring.
Seconds LongHaul::all_reduce(std::uint32_t sites, Bytes size) const { return 2 * (sites - 1) * hop(size / sites); }

}  // namespace lightcone
