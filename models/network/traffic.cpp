#include "network/traffic.hpp"

#include "lightcone/table.hpp"
#include "network/flow_model.hpp"

namespace lightcone {

std::vector<Flow> read_flows(const std::filesystem::path& file, const Fabric& fabric) {
  const Cluster& cluster = fabric.cluster();
  enum Column : std::uint8_t { src, dst, bytes, start_s };
  const Table table(file, {"src|source|from", "dst|destination|to", Table::with_unit("bytes|size"),
                           Table::with_unit("start_s|start|start time")});
  std::vector<Flow> flows;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const auto gpu = [&](Column column) {
      const GpuId id{static_cast<std::uint32_t>(table.integer(row, column, 0, cluster.gpus() - 1))};
      if (cluster.node_of(id).index % cluster.nodes_per_site >= fabric.usable_nodes())
        table.refuse(row, column, "is outside fabric.slice");
      return id;
    };
    const Flow flow{gpu(src),
                    gpu(dst),
                    {table.quantity(row, bytes, Dimension::size)},
                    Seconds{table.quantity(row, start_s, Dimension::time)}};
    if (flow.start > Seconds{4e6}) table.refuse(row, start_s, "must be 0 to 4,000,000 s");
    if (cluster.site_of(flow.from) != cluster.site_of(flow.to)) {
      table.refuse(row, dst, "is in another site than src, and flows between sites are not built yet");
    }
    flows.push_back(flow);
  }
  return flows;
}

Outcome simulate_traffic(const Team& team, const Fabric& fabric, const std::vector<Flow>& flows,
                         std::span<const ScriptedFault> faults) {
  using enum Instruction::Kind;
  Program program;
  for (const Flow& flow : flows) {
    const Pattern send{{direct_transfer(fabric, flow.from, flow.to)}};
    const ChannelId channel = program.add_channel({send}, {{Phase{{0}, flow.bytes}}});
    const ScriptId script = program.add_script({{.kind = compute, .time = flow.start}, {.kind = call}});
    program.add_actor({script, {flow.from, 0}, {channel}});
  }
  // Each flow's own time is the answer here, so even the shortest must feel its rivals.
  return simulate_flows(team, program, fabric, Placement(fabric), faults, {.delay_share = 0.01});
}

}  // namespace lightcone
