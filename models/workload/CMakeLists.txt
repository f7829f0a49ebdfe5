lightcone_library(workload
  SOURCES compute_model.cpp job.cpp measured_step.cpp memory_model.cpp node_choice.cpp pipeline_schedule.cpp training_spec.cpp
          training_step.cpp transformer.cpp
  PUBLIC collectives)
