#include "network/traffic.hpp"

#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "cli/site_choice.hpp"

namespace lightcone {

void execute(const TrafficCommand& command, const Invocation& invocation) {
  const Design design(command.scenario.load(), Design::Slice::whole_site);
  invocation.note(design.notes());
  const SiteGroup& sites = design.groups[choose_group(design, command.site)];
  const std::vector<Flow> flows = read_flows(command.flows, sites.fabric);
  const Outcome outcome = simulate_traffic(invocation.team(), sites.fabric, flows, sites.faults);
  std::vector<double> finishes;
  for (const Seconds finish : outcome.finishes) finishes.push_back(finish.count());
  if (invocation.wants_json()) {
    print_json(invocation, {{"finish_s", finishes}}, outcome.counts);
    return;
  }
  std::string table = "src,dst,bytes,start_s,finish_s\n";
  for (std::size_t row = 0; row < flows.size(); ++row) {
    const Flow& flow = flows[row];
    table += fmt::format("{},{},{},{},{}\n", flow.from.index, flow.to.index, flow.bytes.value, flow.start.count(),
                         finishes[row]);
  }
  invocation.print(table);
}

}  // namespace lightcone
