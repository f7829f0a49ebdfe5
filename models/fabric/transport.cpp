#include "fabric/transport.hpp"

#include <ranges>

namespace lightcone {
namespace {

/// Tables, each of which overrides the next.
struct Layers {
  std::vector<Settings> tables;

  Value operator[](const std::string& key) const {
    for (const Settings& table : tables | std::views::take(tables.size() - 1)) {
      if (const auto value = table.find(key)) return *value;
    }
    return tables.back().need(key);
  }

  double share(const std::string& key) const { return (*this)[key].number(0.001, 1); }
  Seconds time(const std::string& key) const { return (*this)[key].time(); }

  Transport::Protocol protocol(const std::string& name) const {
    return {share(name + "_share"), time(name + "_launch"), time(name + "_scale_up_hop"), time(name + "_network_hop")};
  }
};

Transport read_figures(const Layers& layers) {
  return {.ideal = false,
          .efficiency = layers.share("efficiency"),
          .scale_up_efficiency = layers.share("scale_up_efficiency"),
          .network_hop = layers.time("network_hop"),
          .scale_up_hop = layers.time("scale_up_hop"),
          .launch = layers.time("launch"),
          .switch_latency = layers.time("switch_latency"),
          .ll = layers.protocol("ll"),
          .ll128 = layers.protocol("ll128"),
          .ll_host_rate = layers["ll_host_rate"].rate(),
          .relay_slowdown = layers["relay_slowdown"].number(1, 100),
          .relay_efficiency = layers.share("relay_efficiency"),
          .tree_efficiency = layers.share("tree_efficiency"),
          .reduction_efficiency = layers.share("reduction_efficiency"),
          .reduction_setup = layers.time("reduction_setup"),
          .exchange_efficiency = layers.share("exchange_efficiency"),
          .exchange_setup = layers.time("exchange_setup"),
          .message_time = layers.time("message_time"),
          .staging_efficiency = layers.share("staging_efficiency"),
          .staging_hop = layers.time("staging_hop")};
}

}  // namespace

Transport read_transport(const Value& value) {
  const Value name = value.is_table() ? value.table().get("base", "roce") : value;
  if (name.choice({"ideal", "roce", "infiniband", "infiniband-hdr", "infiniband-ndr", "infiniband-xdr", "tcp"}) == 0) {
    if (value.is_table()) name.refuse("has no figures to override; start from a real transport, such as roce");
    return {};
  }
  Layers layers;
  if (value.is_table()) layers.tables.push_back(value.table());
  for (std::optional<Value> base = name; base; base = layers.tables.back().find("base")) {
    layers.tables.push_back(base->catalogue_entry("transports"));
  }
  Transport transport = read_figures(layers);
  if (value.is_table()) value.table().finish();
  const Settings named = name.catalogue_entry("transports");
  if (const auto rate = named.find("link_rate")) {
    transport.generation = {name.text(), rate->rate(), named.need("radix").count(2, 1024)};
  }
  return transport;
}

}  // namespace lightcone
