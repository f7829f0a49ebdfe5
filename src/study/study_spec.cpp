#include "study/study_spec.hpp"

namespace lightcone {

StudySpec read_study(const Settings& scenario) {
  const Settings study = scenario.table("study");
  for (const char* key : {"precision", "routings", "sweep", "sweep_order", "variant", "uncertain"}) study.find(key);
  StudySpec spec{study.get("replicas", 1).count(1, most_replicas)};
  study.finish();
  if (const auto precision = study.find("precision")) spec.precision = precision->number(1e-9, 1);
  if (const auto routings = study.find("routings")) spec.routings = routings->count(1, 10'000);
  return spec;
}

}  // namespace lightcone
