#include "reliability/cause.hpp"

#include <map>

namespace lightcone {
namespace {

Cause read_cause(const std::string& name, const Settings& settings) {
  const auto part =
      settings.need("part").choice<PartKind>({"gpu", "node", "nic", "transceiver", "link", "switch", "job"});
  const std::optional<Value> rate = settings.find("rate");
  const std::optional<Value> mtbf = settings.find("mtbf");
  const std::optional<Value> per_gpu = settings.find("per_gpu");
  Cause cause{name, part, std::nullopt, per_gpu && per_gpu->boolean(),
              read_repair_time(settings.get("repair", part == PartKind::job ? "0 s" : "24 h"))};
  settings.finish();

  if (name == scripted_cause) settings.refuse("that name counts the [[fault]] entries; choose another");
  if (rate && mtbf) mtbf->refuse("give rate or mtbf, not both");
  if (!rate && !mtbf && part != PartKind::transceiver) settings.refuse("needs a rate or an mtbf");
  if (cause.per_gpu && part != PartKind::node && part != PartKind::job) per_gpu->refuse("is for a node or a job");
  if (rate) cause.rate = rate->failure_rate();
  if (mtbf) cause.rate = {1 / mtbf->time(Zero::refused).count()};
  return cause;
}

}  // namespace

std::vector<Cause> read_causes(const Settings& failures) {
  const Settings preset = failures.get("preset", "llama3").catalogue_entry("failures");
  const Settings own = failures.table("causes");
  failures.unbuilt("trace");
  failures.finish();
  std::map<std::string, Settings> tables;
  for (const Settings& source : {preset, own}) {
    for (const std::string& name : source.keys()) {
      if (tables.contains(name) && !source.table(name).find("part")) {
        source.table(name).refuse("replaces the preset's cause of that name as a whole, so it needs a part too");
      }
      tables.insert_or_assign(name, source.table(name));
    }
  }
  std::vector<Cause> causes;
  causes.reserve(tables.size());
  for (const auto& [name, table] : tables) causes.push_back(read_cause(name, table));
  return causes;
}

}  // namespace lightcone
