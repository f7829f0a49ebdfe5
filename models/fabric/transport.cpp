#include "fabric/transport.hpp"

namespace lightcone {
namespace {

Transport read_figures(const Settings& figures) {
  const auto share = [&](const std::string& key) { return figures.need(key).number(0.001, 1); };
  const auto time = [&](const std::string& key) { return figures.need(key).time(); };
  const auto protocol = [&](const std::string& name) {
    return Transport::Protocol{share(name + "_share"), time(name + "_launch"), time(name + "_scale_up_hop"),
                               time(name + "_network_hop")};
  };
  return {.ideal = false,
          .efficiency = share("efficiency"),
          .scale_up_efficiency = share("scale_up_efficiency"),
          .network_hop = time("network_hop"),
          .scale_up_hop = time("scale_up_hop"),
          .launch = time("launch"),
          .switch_latency = time("switch_latency"),
          .ll = protocol("ll"),
          .ll128 = protocol("ll128"),
          .ll_host_rate = figures.need("ll_host_rate").rate(),
          .relay_slowdown = figures.need("relay_slowdown").number(1, 100),
          .relay_efficiency = share("relay_efficiency"),
          .tree_efficiency = share("tree_efficiency"),
          .reduction_efficiency = share("reduction_efficiency"),
          .reduction_setup = time("reduction_setup"),
          .exchange_efficiency = share("exchange_efficiency"),
          .exchange_setup = time("exchange_setup"),
          .message_time = time("message_time"),
          .staging_efficiency = share("staging_efficiency"),
          .staging_hop = time("staging_hop")};
}

}  // namespace

Value transport_name(const Value& value) { return value.is_table() ? value.table().get("base", "roce") : value; }

Transport read_transport(const Value& value) {
  const Value name = transport_name(value);
  name.catalogue_entry("transports");
  if (name.is("ideal")) {
    if (value.is_table()) name.refuse("has no figures to override; start from a real transport, such as roce");
    return {};
  }
  const Settings figures = value.entry_or_table("transports");
  Transport transport = read_figures(figures);
  if (const auto rate = figures.find("link_rate")) {
    transport.generation = {name.text(), rate->rate(), figures.need("radix").count(2, 1024)};
  }
  figures.finish();
  return transport;
}

}  // namespace lightcone
