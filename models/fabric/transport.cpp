#include "fabric/transport.hpp"

#include <array>
#include <string_view>

#include "fabric/cluster.hpp"

namespace lightcone {
namespace {

/// A GPU that names no interconnect has this one.
constexpr std::string_view usual_interconnect = "nvlink-4";

/// Looks for each figure in the transport, and then in the interconnect.
struct Figures {
  Value need(const std::string& key) const {
    const std::optional<Value> own = transport.find(key);
    return own ? *own : interconnect.need(key);
  }
  double share(const std::string& key) const { return need(key).number(0.001, 1); }
  double factor(const std::string& key, double least) const { return need(key).number(least, 100); }
  Seconds time(const std::string& key) const { return need(key).time(); }
  std::uint32_t count(const std::string& key) const { return need(key).count(1, 128); }

  Transport::Protocol protocol(const std::string& name) const {
    return {share(name + "_share"), time(name + "_launch"), time(name + "_scale_up_hop"), time(name + "_network_hop")};
  }

  Settings transport;
  Settings interconnect;
};

Transport read_figures(const Figures& figures) {
  constexpr std::array<std::string_view, 4> routings{"ecmp", "adaptive", "static", "flowlet"};
  return {.ideal = false,
          .efficiency = figures.share("efficiency"),
          .scale_up_efficiency = figures.share("scale_up_efficiency"),
          .network_hop = figures.time("network_hop"),
          .scale_up_hop = figures.time("scale_up_hop"),
          .launch = figures.time("launch"),
          .switch_latency = figures.time("switch_latency"),
          .routing = std::string(routings.at(figures.need("routing").choice<std::size_t>(routings))),
          .queue_pairs = figures.count("queue_pairs"),
          .plane_failover = figures.need("plane_failover").boolean(),
          .tuning = figures.need("tuning").choice<Transport::Tuning>({"fastest", "ampere", "hopper", "blackwell"}),
          .plugin_latency = figures.time("plugin_latency"),
          .network_ll128 = figures.need("network_ll128").boolean(),
          .flush_needs_simple = figures.need("flush_needs_simple").boolean(),
          .ll = figures.protocol("ll"),
          .ll128 = figures.protocol("ll128"),
          .ll_host_rate = figures.need("ll_host_rate").rate(),
          .ll_chunk_time = figures.time("ll_chunk_time"),
          .most_nics = figures.count("most_nics"),
          .most_channels = figures.count("most_channels"),
          .channels_per_nic = figures.count("channels_per_nic"),
          .tree_channel_rate = figures.need("tree_channel_rate").rate(),
          .channel_window = figures.need("channel_window").bytes(Zero::refused),
          .flushes = figures.need("flushes").boolean(),
          .flush_slowdown = figures.factor("flush_slowdown", 1),
          .relay_slowdown = figures.factor("relay_slowdown", 1),
          .relay_efficiency = figures.share("relay_efficiency"),
          .proxy_time = figures.time("proxy_time"),
          .ring_ramp = figures.factor("ring_ramp", 0),
          .tree_efficiency = figures.share("tree_efficiency"),
          .tree_ramp = figures.factor("tree_ramp", 0),
          .pat_efficiency = figures.share("pat_efficiency"),
          .pat_rank_time = figures.time("pat_rank_time"),
          .reduction_efficiency = figures.share("reduction_efficiency"),
          .reduction_ramp = figures.factor("reduction_ramp", 0),
          .reduction_setup = figures.time("reduction_setup"),
          .reduction_rank_time = figures.time("reduction_rank_time"),
          .exchange_efficiency = figures.share("exchange_efficiency"),
          .scale_up_exchange_efficiency = figures.share("scale_up_exchange_efficiency"),
          .exchange_peer_loss = figures.factor("exchange_peer_loss", 0),
          .exchange_ramp = figures.factor("exchange_ramp", 0),
          .exchange_setup = figures.time("exchange_setup"),
          .message_time = figures.time("message_time"),
          .inline_message_time = figures.time("inline_message_time"),
          .staging_efficiency = figures.share("staging_efficiency"),
          .staging_hop = figures.time("staging_hop")};
}

Transport read_with(const Value& value, const std::optional<Value>& interconnect) {
  const Value name = transport_name(value);
  name.catalogue_entry("transports");
  if (interconnect) interconnect->catalogue_entry("interconnects");
  if (name.is("ideal")) {
    if (value.is_table()) name.refuse("has no figures to override; start from a real transport, such as roce");
    return {};
  }
  const Settings own = value.entry_or_table("transports");
  const Value of_gpu = interconnect.value_or(own.catalogue("interconnects").need(usual_interconnect));
  Transport transport = read_figures({own, of_gpu.entry_or_table("interconnects")});
  if (const auto rate = own.find("link_rate")) {
    transport.generation = {name.text(), rate->rate(), own.need("radix").count(2, 1024)};
  }
  // The commands read this, to say whether a calibration carries to the cluster.
  own.accept({{"fitted_domains", kinds::whole(1, most_gpus)}});
  if (value.is_table()) own.set_aside({"fitted_domains"}, "it only records how large a cluster was calibrated");
  own.finish();
  return transport;
}

}  // namespace

Value transport_name(const Value& value) { return value.is_table() ? value.table().get("base", "roce") : value; }

Transport read_transport(const Value& value, const Settings& cluster) {
  return read_with(value, cluster.need("gpu").entry_or_table("gpus").find("interconnect"));
}

Transport read_transport(const Value& value) { return read_with(value, std::nullopt); }

}  // namespace lightcone
