lightcone_library(explanation
  SOURCES limit.cpp step_report.cpp step_trial.cpp timeline.cpp traced_gpus.cpp
  PUBLIC packets workload)
