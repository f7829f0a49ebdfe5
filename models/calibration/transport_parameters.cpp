#include "calibration/transport_parameters.hpp"

#include <algorithm>
#include <array>

namespace lightcone {
namespace {

struct Unit {
  std::string_view name;
  double size;
};

/// These are in the order of the alternatives of a parameter's `figure`.
constexpr std::array<Unit, 4> units{{{"", 1}, {"us", 1e-6}, {"GB/s", 1e9}, {"kB", 1e3}}};

double number_of(double figure) { return figure; }
double number_of(Seconds figure) { return figure.count(); }
template <class Tag>
double number_of(Quantity<Tag> figure) {
  return figure.value;
}

}  // namespace

double TransportParameter::get() const {
  return std::visit([](const auto* own) { return number_of(*own); }, figure) / units.at(figure.index()).size;
}

void TransportParameter::set(double value) const {
  const double number = std::clamp(value, least, most) * units.at(figure.index()).size;
  std::visit([number]<class Figure>(Figure* own) { *own = Figure{number}; }, figure);
}

std::string_view TransportParameter::unit() const { return units.at(figure.index()).name; }

std::vector<TransportParameter> parameters_of(Transport& transport) {
  using Parameter = TransportParameter;
  const auto share = [](std::string_view key, double& figure) { return Parameter{key, &figure, 0.15, 0.001, 1}; };
  const auto time = [](std::string_view key, Seconds& figure) { return Parameter{key, &figure, 1, 0, 1e7}; };
  const auto factor = [](std::string_view key, double& figure, double least) {
    return Parameter{key, &figure, 0.3, least, 100};
  };
  const auto amount = [](std::string_view key, auto& figure) { return Parameter{key, &figure, 0.3, 0.001, 1e7}; };
  return {share("efficiency", transport.efficiency),
          share("scale_up_efficiency", transport.scale_up_efficiency),
          share("relay_efficiency", transport.relay_efficiency),
          share("tree_efficiency", transport.tree_efficiency),
          share("reduction_efficiency", transport.reduction_efficiency),
          share("exchange_efficiency", transport.exchange_efficiency),
          share("scale_up_exchange_efficiency", transport.scale_up_exchange_efficiency),
          time("launch", transport.launch),
          time("scale_up_hop", transport.scale_up_hop),
          time("network_hop", transport.network_hop),
          time("ll128_launch", transport.ll128.launch),
          time("ll128_scale_up_hop", transport.ll128.scale_up_hop),
          time("ll128_network_hop", transport.ll128.network_hop),
          time("ll_launch", transport.ll.launch),
          time("ll_scale_up_hop", transport.ll.scale_up_hop),
          time("ll_network_hop", transport.ll.network_hop),
          time("ll_chunk_time", transport.ll_chunk_time),
          time("proxy_time", transport.proxy_time),
          time("reduction_setup", transport.reduction_setup),
          time("reduction_rank_time", transport.reduction_rank_time),
          time("exchange_setup", transport.exchange_setup),
          time("message_time", transport.message_time),
          time("inline_message_time", transport.inline_message_time),
          factor("relay_slowdown", transport.relay_slowdown, 1),
          factor("flush_slowdown", transport.flush_slowdown, 1),
          factor("ring_ramp", transport.ring_ramp, 0),
          factor("tree_ramp", transport.tree_ramp, 0),
          factor("reduction_ramp", transport.reduction_ramp, 0),
          factor("exchange_ramp", transport.exchange_ramp, 0),
          factor("exchange_peer_loss", transport.exchange_peer_loss, 0),
          amount("ll_host_rate", transport.ll_host_rate),
          amount("tree_channel_rate", transport.tree_channel_rate),
          amount("channel_window", transport.channel_window)};
}

}  // namespace lightcone
