// Reads and checks [fabric.packets], with defaults that depend on the transport.

#include "packets/packet_spec.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace lightcone {
namespace {

/// The defaults that differ between transports. The header is in bytes.
struct Defaults {
  int header;
  const char* flow_control;
  const char* congestion_control;
  bool link_retry;
};

/// RoCEv2 adds 20 bytes of preamble and gap, 18 of Ethernet, 20 of IP, 8 of UDP, 12 of transport and 4 of checksum.
constexpr Defaults roce{82, "pfc", "dcqcn", false};
/// InfiniBand adds 8 bytes of route header, 12 of transport header and 6 of checksums.
constexpr Defaults infiniband{26, "credit", "none", true};
constexpr Defaults ideal{0, "credit", "none", true};

/// The lanes of eight classes in this many virtual channels can be numbered in one byte.
constexpr int most_channels = 32;

/// Slingshot and TPU links have credits and link-level retry, and so are taken to be like InfiniBand.
const Defaults& defaults_of(const Value& transport) {
  if (transport.is("ideal")) return ideal;
  return transport.text().starts_with("infiniband") || transport.is("slingshot") || transport.is("ici") ? infiniband
                                                                                                        : roce;
}

std::uint32_t whole_bytes(const Value& value, double least, double most) {
  const double bytes = value.bytes().value;
  if (bytes < least || bytes > most || bytes != std::floor(bytes))
    value.refuse(fmt::format("must be a whole number of bytes, from {} to {}", least, most));
  return static_cast<std::uint32_t>(bytes);
}

std::optional<Bytes> find_buffer(const Settings& table, const char* key, std::uint32_t least) {
  const std::optional<Value> value = table.find(key);
  if (!value) return std::nullopt;
  if (value->bytes().value < least) value->refuse(fmt::format("must hold at least two packets, or {} bytes", least));
  if (value->bytes().value > 1e12) value->refuse("must be at most 1 TB");
  return value->bytes();
}

Picoseconds period(const Settings& table, const char* key, const char* usual, Seconds least = {}) {
  const Value value = table.get(key, usual);
  if (value.time() < least) value.refuse("must be at least " + to_text(least));
  if (value.time() > std::chrono::hours(1)) value.refuse("must be at most 1 h");
  return to_ticks<Picoseconds>(value.time());
}

/// Zhu et al., SIGCOMM 2015, mark between 5 and 200 KB at 40 Gb/s. At other rates, the defaults are the depths that
/// take equally long to drain.
EcnSpec read_ecn(const Settings& table, Rate line_rate) {
  const auto usual = [&](Seconds queue) { return std::int64_t{std::llround((line_rate * queue).value)}; };
  const std::optional<Value> given_least = table.find("ecn_min");
  const Value least = table.get("ecn_min", usual(Seconds{1e-6}));
  const Value most = table.get("ecn_max", usual(Seconds{40e-6}));
  if (least.bytes() > most.bytes()) {
    (given_least ? least : most)
        .refuse(fmt::format("ecn_min must be at most ecn_max, and they are {} and {}", to_text(least.bytes()),
                            to_text(most.bytes())));
  }
  return {least.bytes().value, most.bytes().value, table.get("ecn_probability", 0.01).number(0, 1)};
}

/// The defaults of one variant of DCQCN. The two increases and the least rate are shares of the line rate.
struct DcqcnDefaults {
  double gain;
  const char* notice_interval;
  const char* alpha_period;
  const char* increase_period;
  const char* increase_bytes;
  int fast_steps;
  double additive_increase;
  double hyper_increase;
  double least_rate;
};

/// Zhu et al., SIGCOMM 2015, had an additive step of 40 Mb/s, which was a thousandth of their link rate.
constexpr DcqcnDefaults paper{1.0 / 256, "50 us", "55 us", "55 us", "10 MB", 5, 0.001, 0.01, 0.001};

/// Returns the factory settings of NVIDIA's ConnectX NICs. Their byte counter has 32,767 units of 64 bytes, and their
/// increases and least rate are 5, 50 and 1 Mb/s on a link of any rate.
DcqcnDefaults connectx(Rate line_rate) {
  const auto share = [&](double megabits) { return std::min(Rate{megabits * 1e6 / 8} / line_rate, 1.0); };
  return {5.0 / 1024, "4 us", "1 us", "300 us", "2097088 B", 1, share(5), share(50), share(1)};
}

/// Returns ConnectX's settings with a faster recovery, as a fabric for training needs. They were chosen on this model,
/// so that colliding flows keep their links full and an incast still spares its bystanders.
DcqcnDefaults tuned(Rate line_rate) {
  DcqcnDefaults settings = connectx(line_rate);
  settings.notice_interval = "10 us";
  settings.increase_period = "20 us";
  settings.additive_increase = 0.01;
  settings.hyper_increase = 0.05;
  return settings;
}

DcqcnSpec read_dcqcn(const Settings& table, Rate line_rate) {
  constexpr std::chrono::microseconds shortest{1};
  const std::array variants{tuned(line_rate), connectx(line_rate), paper};
  const Value variant = table.get("variant", "tuned");
  const DcqcnDefaults& usual = variants.at(variant.choice({"tuned", "connectx", "paper"}));
  const DcqcnSpec dcqcn{variant.is("paper") ? DcqcnSpec::Variant::paper : DcqcnSpec::Variant::connectx,
                        table.get("gain", usual.gain).number(1e-6, 1),
                        period(table, "notice_interval", usual.notice_interval),
                        period(table, "alpha_period", usual.alpha_period, shortest),
                        period(table, "increase_period", usual.increase_period, shortest),
                        table.get("increase_bytes", usual.increase_bytes).bytes(Zero::refused).value,
                        table.get("fast_steps", usual.fast_steps).count(0, 1000),
                        table.get("additive_increase", usual.additive_increase).number(1e-9, 1),
                        table.get("hyper_increase", usual.hyper_increase).number(1e-9, 1),
                        table.get("min_rate", usual.least_rate).number(1e-9, 1)};
  table.finish();
  return dcqcn;
}

PacketSpec read_table(const Settings& table, const Defaults& defaults, const Fabric& fabric) {
  const bool adaptive = fabric.spec().routing == Routing::adaptive;
  PacketSpec spec{};
  spec.mtu = whole_bytes(table.get("mtu", "4096 B"), 64, 32768);
  spec.header = whole_bytes(table.get("header", fmt::format("{} B", defaults.header)), 0, 1024);
  spec.flow_control = table.get("flow_control", defaults.flow_control).choice<FlowControl>({"pfc", "credit", "none"});
  const std::uint32_t channels = table.get("virtual_channels", most_channels).count(1, most_channels);
  spec.virtual_channels = spec.flow_control == FlowControl::none ? 1 : channels;
  spec.buffer = find_buffer(table, "buffer", 2 * spec.full_packet());
  spec.buffer_alpha = table.get("buffer_alpha", 1).number(1e-3, 1000);
  spec.headroom = find_buffer(table, "headroom", 0);
  spec.credit_buffer = find_buffer(table, "credit_buffer", 2 * spec.full_packet());
  spec.controls_congestion =
      table.get("congestion_control", defaults.congestion_control).choice({"none", "dcqcn"}) == 1;
  spec.ecn = read_ecn(table, fabric.spec().tiers.front().line_rate);
  spec.dcqcn = read_dcqcn(table.table("dcqcn"), fabric.spec().tiers.front().line_rate);
  spec.reorder_window = whole_bytes(table.get("reorder_window", adaptive ? "16 MiB" : "0 B"), 0, 1 << 30) / spec.mtu;
  spec.weighs_paths = table.get("weigh_paths", true).boolean();
  spec.flowlet_gap = period(table, "flowlet_gap", "10 us");
  spec.retransmit_timeout = period(table, "retransmit_timeout", "1 ms");
  spec.bit_error_rate = table.get("bit_error_rate", 0).number(0, 1e-5);
  spec.link_retry = table.get("link_retry", defaults.link_retry).boolean();
  spec.work_limit = table.get("work_limit", "12 h").time(Zero::refused);
  table.finish();
  return spec;
}

/// The flow model reads only the keys of background traffic.
void set_aside_for_flows(const Settings& table) {
  for (const std::string& key : table.keys()) {
    if (!key.starts_with("background"))
      table.set_aside({key}, "it is for the packet model, and a campaign runs on flows");
  }
}

}  // namespace

std::optional<PacketSpec> read_packet_spec(const Settings& scenario, const Fabric& fabric) {
  const Settings table = scenario.table("fabric");
  const bool chosen = table.need("model").is("packet");
  if (!chosen && !table.find("packets")) return std::nullopt;
  if (!chosen) set_aside_for_flows(table.table("packets"));
  const Value name = transport_name(table.need("transport"));
  if (chosen && name.is("tcp")) name.refuse("the packet model has no TCP; use roce, or fabric.model = \"flow\"");
  PacketSpec spec = read_table(table.table("packets"), defaults_of(name), fabric);
  spec.queue_pairs = fabric.spec().routing == Routing::fixed ? 1 : table.need("queue_pairs").count(1, UINT32_MAX);
  return chosen ? std::optional(std::move(spec)) : std::nullopt;
}

}  // namespace lightcone
