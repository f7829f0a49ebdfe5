#include "study/study_spec.hpp"

namespace lightcone {

StudySpec read_study(const Settings& scenario) {
  const Settings study = scenario.table("study");
  const StudySpec spec{study.get("replicas", 1).count(1, most_replicas)};
  for (const char* key : {"precision", "sweep"}) study.unbuilt(key);
  study.finish();
  return spec;
}

}  // namespace lightcone
