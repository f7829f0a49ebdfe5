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
    if (const auto cause = settings.find("cause")) faults.back().cause = cause->text();
    if (const auto planned = settings.find("planned")) faults.back().planned = planned->boolean();
    if (const auto every = settings.find("every")) {
      faults.back().every = every->time();
      if (every->time() < std::chrono::seconds(1)) every->refuse("must be at least 1 s");
      if (every->time() < settings.need("duration").time()) every->refuse("must be at least the duration");
    }
    settings.finish();
    if (part.kind == PartKind::job && capacity.number(0, 1) > 0) capacity.refuse("a job can only crash; leave it out");
  }
  return faults;
}

}  // namespace lightcone
