#include "fabric/scripted_fault.hpp"

#include <limits>

#include "fabric/part_name.hpp"

namespace lightcone {

std::vector<ScriptedFault> read_scripted_faults(const Settings& scenario, const Fabric& fabric) {
  std::vector<ScriptedFault> faults;
  const std::optional<Value> list = scenario.find("fault");
  if (!list) return faults;
  for (const Value& entry : list->list()) {
    const Settings settings = entry.table();
    const Part part = read_part(fabric, settings.need("target"));
    const Value capacity = settings.get("capacity", 0);
    const std::optional<Value> duration = settings.find("duration");
    faults.push_back({{part, static_cast<float>(capacity.number(0, 1))},
                      settings.need("at").time(),
                      duration ? duration->time() : Seconds{std::numeric_limits<double>::infinity()}});
    settings.finish();
    if (part.kind == PartKind::job && capacity.number(0, 1) > 0) capacity.refuse("a job can only crash; leave it out");
  }
  return faults;
}

}  // namespace lightcone
