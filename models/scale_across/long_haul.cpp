#include "scale_across/long_haul.hpp"

#include <algorithm>

namespace lightcone {

LongHaul::LongHaul(const Settings& settings) : settings_(settings) {
  const bool diloco =
      settings.get("sync", "synchronous").choice<bool>({"synchronous", "diloco"}, {"streaming", "decoupled"});
  const std::uint32_t inner_steps = settings.get("inner_steps", 500).count(1, 1'000'000'000);
  if (diloco) inner_steps_ = inner_steps;
  if (const auto payload = settings.find("payload")) payload_ = payload->bytes();
  const Transport transport = read_transport(settings.get("transport", "roce"));
  const Seconds one_way = fibre_delay(settings.get("distance", "0 km").length());
  latency_ = one_way + transport.network_hop;
  rate_ = settings.get("rate", "400 Gb/s").rate() * transport.efficiency;
  const std::uint32_t streams = settings.get("streams", 1).count(1, 1'000'000);
  if (const auto window = settings.find("window")) {
    rate_ = std::min(rate_, window->bytes(Zero::refused) * streams / (2 * one_way));
  }
  // These belong to the other methods, so they are irrelevant here.
  for (const char* key : {"fragments", "overlap_steps", "quorum"}) {
    if (const auto value = settings.find(key)) value->count(0, 1'000'000);
  }
  settings.finish();
}

SyncPlan LongHaul::plan(std::uint32_t sites, std::optional<Bytes> model_size) const {
  // A step that was measured across sites holds its own all-reduce.
  if (sites == 1 || (!payload_ && !model_size && !inner_steps_)) return {};
  if (!payload_ && !model_size) settings_.refuse("needs a payload, since a measured job has no model to give one");
  const Bytes payload = payload_ ? *payload_ : *model_size;
  return {inner_steps_, 2 * (sites - 1) * hop(payload / sites), hop(payload)};
}

}  // namespace lightcone
