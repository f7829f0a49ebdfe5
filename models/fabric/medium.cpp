#include "fabric/medium.hpp"

namespace lightcone {

Medium read_medium(const Settings& settings) {
  Medium medium{};
  medium.has_transceivers =
      settings.need("kind").choice<bool>({"copper", "pluggable"}, {"lpo", "cpo", "aoc", "coherent"});
  if (const auto rate = settings.find("rate")) medium.rate = rate->rate();
  medium.reach = settings.need("reach").length();
  medium.power = settings.get("power", "0 W").power();
  medium.price = settings.get("price", 0).number(0, 1e9);
  medium.latency = settings.get("latency", "0 ns").time();
  const Value failures =
      medium.has_transceivers ? settings.need("failure_rate") : settings.get("failure_rate", "0 FIT");
  medium.failure_rate = failures.failure_rate();
  settings.finish();
  if (!medium.has_transceivers && medium.failure_rate.value > 0) {
    failures.refuse(R"(copper has no transceivers to fail; use a cause with part = "link")");
  }
  return medium;
}

Medium find_medium(const Value& name, const Settings& media) {
  const std::optional<Value> own = media.find(name.text());
  return read_medium(own ? own->table() : name.catalogue_entry("media"));
}

}  // namespace lightcone
