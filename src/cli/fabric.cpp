#include "cli/commands.hpp"
#include "cli/fabric_findings.hpp"
#include "lightcone/error.hpp"

namespace lightcone {

FabricFindings::FabricFindings(const Design& given)
    : design(given),
      long_haul(given.campaign.across.bill()),
      long_haul_ownership(
          cost_of_ownership({.total = long_haul.total}, given.groups.front().costs, long_haul.repairs)) {
  groups.reserve(design.groups.size());
  for (const SiteGroup& group : design.groups) groups.emplace_back(group, design.campaign);
}

void execute(const FabricCommand& command, const Invocation& invocation) {
  if (command.csv && invocation.wants_json()) throw InputError("give --csv or --json, not both");
  const Design design(command.scenario.load(), Design::Slice::whole_site);
  invocation.note(design.notes());
  const FabricFindings findings(design);
  if (invocation.wants_json()) {
    print_json(invocation, to_json(findings), {});
  } else {
    invocation.print(command.csv ? to_csv(findings) : to_text(findings));
  }
}

}  // namespace lightcone
