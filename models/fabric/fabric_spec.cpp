#include "fabric/fabric_spec.hpp"

#include <fmt/core.h>

#include "lightcone/random.hpp"

namespace lightcone {
namespace {

/// The keys of [fabric] that describe its cables. A list that is shorter than the tiers repeats its last entry.
class CableSettings {
 public:
  CableSettings(const Settings& fabric, Settings own_media)
      : own_media_(std::move(own_media)),
        link_rate_(fabric.get("link_rate", "400 Gb/s").rate()),
        lengths_(per_tier(fabric, "cable_length")) {
    const Value media = fabric.get("media", "pluggable");
    media_ = per_tier(fabric, "media");
    if (media_.empty()) media.refuse("needs at least one medium");
    if (const auto latency = fabric.find("link_latency")) link_latency_ = latency->time();
    for (const std::string& name : own_media_.keys()) read_medium(own_media_.table(name));
    for (const Value& name : media_) find_medium(name, own_media_);
    for (const Value& length : lengths_) length.length();
  }

  std::optional<Seconds> link_latency() const { return link_latency_; }

  CableTier tier(std::size_t index, const Transport& transport) const {
    const Value& name = entry(media_, index);
    const Medium medium = find_medium(name, own_media_);
    if (medium.rate && *medium.rate < link_rate_) {
      name.refuse(fmt::format("runs at up to {}, but link_rate is {}", to_text(*medium.rate), to_text(link_rate_)));
    }
    const Metres usual{index == 0 ? 10.0 : index == 1 ? 50.0 : 100.0};
    const Metres length = lengths_.empty() ? std::min(usual, medium.reach) : entry(lengths_, index).length();
    if (length > medium.reach) {
      entry(lengths_, index)
          .refuse(fmt::format("is beyond the {} m reach of {}; use a shorter cable or another medium",
                              medium.reach.value, name.text()));
    }
    // A path has one switch fewer than links, so its two NIC links count half a switch each.
    const Seconds physical = fibre_delay(length) + 2 * medium.latency + transport.switch_latency / (index == 0 ? 2 : 1);
    return {medium, link_rate_ * transport.efficiency, link_latency_.value_or(transport.ideal ? Seconds{} : physical)};
  }

 private:
  static const Value& entry(const std::vector<Value>& list, std::size_t index) {
    return list[std::min(index, list.size() - 1)];
  }

  Settings own_media_;
  Rate link_rate_;
  std::optional<Seconds> link_latency_;
  std::vector<Value> media_;
  std::vector<Value> lengths_;
};

}  // namespace

FabricSpec read_fabric(const Settings& scenario, std::uint64_t seed) {
  FabricSpec spec{};
  spec.cluster = read_cluster(scenario.table("cluster"));
  const Settings fabric = scenario.table("fabric");
  const bool rail_optimized =
      fabric.get("topology", "fat-tree")
          .choice<bool>({"fat-tree", "rail-optimized"}, {"rail-only", "dragonfly-plus", "torus", "file"});
  spec.nics_per_node = fabric.get("nics_per_node", spec.cluster.gpus_per_node).count(1, spec.cluster.gpus_per_node);
  spec.routing = fabric.get("routing", "ecmp").choice<Routing>({"ecmp", "adaptive"}, {"static", "flowlet"});
  spec.queue_pairs = fabric.get("queue_pairs", 1).count(1, 128);
  spec.hash_key = stream_key(seed, "ecmp");
  spec.transport = read_transport(fabric.get("transport", "roce"));
  if (const auto delay = fabric.find("feedback_delay")) spec.feedback_delay = delay->time(Zero::refused);
  fabric.get("model", "flow").choice({"flow"}, {"packet"});
  fabric.unbuilt("planes", 1);
  for (const char* key : {"dimensions", "ocs", "file", "file_format"}) fabric.unbuilt(key);
  const ClosSettings clos(fabric);
  const CableSettings cables(fabric, scenario.table("media"));
  fabric.finish();

  spec.clos = clos.fit(spec.cluster, spec.nics_per_node, rail_optimized);
  for (std::size_t tier = 0; tier < spec.clos.tiers(); ++tier) spec.tiers.push_back(cables.tier(tier, spec.transport));
  spec.scale_up_latency = cables.link_latency().value_or(Seconds{});
  return spec;
}

}  // namespace lightcone
