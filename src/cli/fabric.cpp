#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "lightcone/error.hpp"
#include "reliability/outlook.hpp"
#include "results/csv.hpp"
#include "study/design.hpp"

namespace lightcone {
namespace {

/// All that the command finds, which it prints in one of three forms.
struct Findings {
  explicit Findings(const Design& given)
      : design(given),
        clocks(given.failure_clocks()),
        bill(make_bill(given.fabric, given.costs)),
        faults(expect_faults(given.fabric, clocks)),
        ownership(cost_of_ownership(bill, given.costs, faults.network)),
        slices(slice_uses(given.fabric, faults.node_availability)) {}

  double faults_per_day() const { return std::reduce(faults.by_cause.begin(), faults.by_cause.end()); }

  const Design& design;
  FailureClocks clocks;
  Bill bill;
  FaultOutlook faults;
  Ownership ownership;
  std::vector<SliceUse> slices;
};

Json tier_rows(const Findings& findings) {
  Json rows = Json::array();
  for (const CableTier& tier : findings.design.fabric.spec().tiers) {
    const TierBill& bill = findings.bill.tiers[rows.size()];
    rows.push_back({{"tier", tier.name},
                    {"medium", tier.medium.name},
                    {"form_factor", tier.medium.form_factor},
                    {"rate_bps", 8 * tier.line_rate.value},
                    {"length_m", tier.length.value},
                    {"switches", bill.switches},
                    {"spare_ports", bill.spare_ports},
                    {"links", bill.cables},
                    {"transceivers", bill.modules},
                    {"engines", bill.engines},
                    {"lasers", bill.lasers},
                    {"switch_power_w", bill.of_switches.power.value},
                    {"optics_power_w", bill.of_optics.power.value},
                    {"power_w", bill.total().power.value},
                    {"switch_cost", bill.of_switches.price},
                    {"optics_cost", bill.of_optics.price},
                    {"cable_cost", bill.of_cables.price},
                    {"cost", bill.total().price},
                    {"failures_per_day", findings.faults.by_tier[rows.size()]}});
  }
  return rows;
}

Json to_json(const Findings& findings) {
  const Bill& bill = findings.bill;
  const TierBill& all = bill.scale_out;
  const Fabric& fabric = findings.design.fabric;
  const Ownership& ownership = findings.ownership;
  Json answer{{"gpus", fabric.cluster().gpus()},
              {"tiers", fabric.topology().facts().switch_tiers.size()},
              {"switches", all.switches},
              {"spare_ports", all.spare_ports},
              {"links", all.cables},
              {"transceivers", all.modules},
              {"engines", all.engines},
              {"lasers", all.lasers},
              {"nics", bill.nics},
              {"bisection_bps", 8 * bill.bisection.value},
              {"optics_power_w", all.of_optics.power.value},
              {"optics_cost", all.of_optics.price},
              {"nic_power_w", bill.of_nics.power.value},
              {"nic_cost", bill.of_nics.price},
              {"power_w", bill.total.power.value},
              {"cost", bill.total.price},
              {"by_tier", tier_rows(findings)},
              {"distances", Json::array()},
              {"failures_per_day", findings.faults_per_day()},
              {"network_failures_per_day", findings.faults.network.count},
              {"failures_by_cause", Json::object()},
              {"node_availability", findings.faults.node_availability},
              {"slices", Json::array()},
              {"node_rack_heat_w", bill.node_rack_heat.value},
              {"switch_rack_heat_w", bill.switch_rack_heat.value},
              {"ownership",
               {{"life_s", findings.design.costs.life.count()},
                {"purchase", ownership.purchase},
                {"energy", ownership.energy},
                {"repairs", ownership.repairs},
                {"total", ownership.total()}}}};
  for (const auto& [hops, nics, fewest, most] : bill.distances) {
    answer["distances"].push_back({{"hops", hops}, {"nics", nics}, {"fewest_paths", fewest}, {"most_paths", most}});
  }
  for (std::size_t cause = 0; const double faults : findings.faults.by_cause) {
    answer["failures_by_cause"][findings.clocks.causes()[cause++].name] = faults;
  }
  for (const auto& [gpus, share] : findings.slices)
    answer["slices"].push_back({{"gpus", gpus}, {"machine_use", share}});
  return answer;
}

std::string to_csv(const Json& rows) {
  std::vector<std::string> cells;
  for (const auto& [name, value] : rows.front().items()) cells.push_back(name);
  std::string text = fmt::format("{}\n", fmt::join(cells, ","));
  for (const Json& row : rows) {
    cells.clear();
    for (const Json& value : row)
      cells.push_back(value.is_string() ? csv_text(value) : fmt::format("{}", value.get<double>()));
    text += fmt::format("{}\n", fmt::join(cells, ","));
  }
  return text;
}

std::string as_money(double price) { return with_commas(std::llround(price)); }

std::string tier_table(const Findings& findings) {
  std::size_t width = 0;
  for (const CableTier& tier : findings.design.fabric.spec().tiers)
    width = std::max(width, tier.medium.name.size() + 11);
  const auto line = [&](std::string_view name, std::string_view medium, const auto&... cells) {
    return fmt::format("{:<9}{:<{}}{:>9}{:>12}{:>10}{:>10}{:>10}{:>15}{:>11}\n", name, medium, width, cells...);
  };
  const auto row = [&](std::string_view name, const std::string& medium, const TierBill& bill, double faults) {
    return line(name, medium, with_commas(bill.switches), with_commas(bill.spare_ports), with_commas(bill.cables),
                with_commas(bill.modules), to_text(bill.total().power), as_money(bill.total().price),
                fmt::format("{:.3g}", faults));
  };
  std::string text =
      line("tier", "medium", "switches", "spare ports", "cables", "modules", "power", "cost", "faults/d");
  TierBill all;
  for (std::size_t index = 0; const CableTier& tier : findings.design.fabric.spec().tiers) {
    all += findings.bill.tiers[index];
    text += row(tier.name, fmt::format("{} {}", to_text(tier.line_rate), tier.medium.name), findings.bill.tiers[index],
                findings.faults.by_tier[index]);
    ++index;
  }
  const Expense nics = findings.bill.of_nics;
  if (findings.bill.nics > 0)
    text += line("NICs", with_commas(findings.bill.nics), "", "", "", "", to_text(nics.power), as_money(nics.price),
                 fmt::format("{:.3g}", findings.faults.of_nics));
  all.of_switches += nics;
  text += row("total", "", all, findings.faults.network.count);
  if (all.engines > 0)
    text +=
        fmt::format("and {} co-packaged engines, with {} lasers\n", with_commas(all.engines), with_commas(all.lasers));
  return text;
}

/// A few distances are listed, and many summed up.
std::string describe_paths(const std::vector<Distance>& distances) {
  constexpr std::size_t most_listed = 6;
  std::string text;
  double hops = 0;
  double nics = 0;
  for (const Distance& distance : distances) {
    const std::string fewest =
        distance.fewest_paths < distance.most_paths ? fmt::format("{:g} to ", distance.fewest_paths) : "";
    text += fmt::format("{:<12}{} at {} hops, by {}{:g}\n", text.empty() ? "Paths" : "", with_commas(distance.nics),
                        distance.hops, fewest, distance.most_paths);
    hops += static_cast<double>(distance.hops * distance.nics);
    nics += static_cast<double>(distance.nics);
  }
  if (distances.size() <= most_listed) return text;
  return fmt::format("Paths       {:.3g} hops on average; the farthest are at {}, by {:.3g}\n", hops / nics,
                     distances.back().hops, distances.back().most_paths);
}

std::string to_text(const Findings& findings) {
  const Design& design = findings.design;
  const Bill& bill = findings.bill;
  const Ownership& ownership = findings.ownership;
  std::string text = fmt::format("{}: {} GPUs\n\n{}\n", design.name, with_commas(design.fabric.cluster().gpus()),
                                 tier_table(findings));
  text += fmt::format("Bisection   {}\n{}", to_text(bill.bisection), describe_paths(bill.distances));
  text +=
      fmt::format("Faults      {:.3g} a day, of which {:.3g} in the network; nodes are up {:.2f}% of the time\n",
                  findings.faults_per_day(), findings.faults.network.count, 100 * findings.faults.node_availability);
  for (const auto& [gpus, share] : findings.slices) {
    text += fmt::format("{:<12}of {} GPUs use {:.1f}% of the machine\n",
                        gpus == findings.slices[0].gpus ? "Slices" : "", with_commas(gpus), 100 * share);
  }
  text += fmt::format("Rack heat   {} for {} nodes", to_text(bill.node_rack_heat), design.costs.nodes_per_rack);
  if (bill.scale_out.switches > 0)
    text += fmt::format("; {} for {} switches", to_text(bill.switch_rack_heat), design.costs.switches_per_rack);
  return text + fmt::format("\nOwnership   {} over {:.3g} years: {} to buy, {} for energy and {} for repairs\n",
                            as_money(ownership.total()), design.costs.life / std::chrono::years(1),
                            as_money(ownership.purchase), as_money(ownership.energy), as_money(ownership.repairs));
}

}  // namespace

void execute(const FabricCommand& command, const Invocation& invocation) {
  if (command.csv && invocation.wants_json()) throw InputError("give --csv or --json, not both");
  const Design design(command.scenario.load(), Design::Slice::whole_site);
  const Findings findings(design);
  if (invocation.wants_json()) {
    print_json(invocation, to_json(findings), {});
  } else {
    invocation.print(command.csv ? to_csv(tier_rows(findings)) : to_text(findings));
  }
}

}  // namespace lightcone
