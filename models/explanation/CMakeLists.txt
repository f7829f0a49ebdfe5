lightcone_library(explanation SOURCES limit.cpp step_report.cpp step_trial.cpp timeline.cpp PUBLIC packets workload)
